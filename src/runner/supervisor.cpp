#include "runner/supervisor.h"

#include <sys/stat.h>

#include <thread>

#include "base/error.h"
#include "base/hash.h"
#include "base/socket.h"
#include "base/workspace.h"
#include "runner/command_watch.h"
#include "runner/conditions.h"
#include "runner/execution.h"
#include "runner/fallback.h"
#include "runner/folder.h"
#include "runner/folder_guard.h"
#include "runner/gpu_claims.h"
#include "runner/output_sizes.h"
#include "runner/request.h"

namespace sweepq {
namespace {

class Supervision {
 public:
  Supervision(const AttemptRequest& request, const ProcessIdentity& self,
              const SignalQueue& signals, LineSocket* controller)
      : request_(request),
        workspace_(request.workspace),
        folder_(workspace_.attempt_dir(request.attempt), request.requeues),
        claim_{.workspace = request.workspace,
               .attempt = request.attempt,
               .supervisor = self,
               .token = unique_token(),
               .taken = wall_time(),
               .placement = request.placement,
               .command = request.command},
        interruptions_(signals, folder_),
        controller_(controller) {}

  Report run() {
    if (const std::optional<mode_t> mask = request_.umask ? request_.umask : own_umask_) {
      ::umask(*mask);
    }
    try {
      make_folder_and_parent(folder_.path());
      // Looked for first, since on a full disk even a claim that would lose cannot be drafted.
      const bool is_ours = !path_exists(folder_.claim_file()) && folder_.take(claim_);
      guard_.emplace(workspace_.root(), folder_);
      if (!is_ours) {
        return follow_earlier_claim();
      }
    } catch (const Error& error) {
      return {.kind = Report::Kind::refused, .message = error.what()};
    }
    if (std::optional<Report> refusal = prepare()) {
      remove_tree(folder_.claim_file());
      return *refusal;
    }
    interruptions_.keep_checking([this] {
      guard_->restore();
      return !guard_->is_displaced();
    });
    Execution execution(request_, claim_, folder_, interruptions_);
    Outcome outcome;
    try {
      outcome = execution.run(log_, hooks());
    } catch (const SystemError& shortage) {
      remove_tree(folder_.claim_file());
      return {.kind = Report::Kind::shortage, .error = shortage.code()};
    }
    outcome.started = started_;
    gpus_.reset();
    return record(outcome);
  }

 private:
  /// Does what can fail through no fault of the trial's.
  std::optional<Report> prepare() {
    // A new controller may have found the folder unclaimed a moment ago, and gone on without us.
    if (controller_ != nullptr && controller_->peer_has_gone()) {
      return Report{.kind = Report::Kind::refused, .message = "the controller has gone"};
    }
    try {
      make_folder_and_parent(workspace_.trial_dir(request_.attempt.trial));
      log_ = guard_->open_log();
      if (request_.claims_gpus && !request_.placement.gpus.empty()) {
        gpus_ = GpuClaim::take(gpu_claims_folder(), claim_);
        if (!gpus_) {
          return Report{.kind = Report::Kind::gpus_taken};
        }
      }
    } catch (const Error& error) {
      return Report{.kind = Report::Kind::refused, .message = error.what()};
    }
    return std::nullopt;
  }

  Execution::Hooks hooks() {
    return {
        .tell = [this](const std::string& line) { folder_.add_to_log(line); },
        .warn = [this](const std::string& line) { tell_controller(Report::Kind::notice, line); },
        .started = [this](pid_t leader) { note_start(leader); },
        // A controller can do better: it has fewer trials run at once.
        .waits_out_shortage = controller_ == nullptr};
  }

  void note_start(pid_t leader) {
    started_ = wall_time();
    const std::string line = session_line(leader);
    guard_->add_to_claim(line);
    if (gpus_) {
      try_append(gpus_->path(), line);
    }
  }

  Report follow_earlier_claim() {
    const Sighting sighting = look_at(folder_);
    if (sighting.state == Sighting::State::ended) {
      return {.outcome = sighting.outcome};
    }
    if (sighting.state != Sighting::State::orphaned) {
      return {.kind = Report::Kind::taken_by_another};
    }
    end_orphan(sighting.claim, request_, interruptions_);
    // How long it ran before a reboot is not known, so that time is not counted.
    const bool was_this_boot = is_of_this_boot(sighting.claim.supervisor);
    return record({.cause = folder_.stop_is_requested() ? Cause::stop : Cause::loss,
                   .started = was_this_boot ? sighting.claim.taken : wall_time(),
                   .detail = was_this_boot ? "its supervisor died" : "the machine restarted"});
  }

  /// Completes the outcome and writes it, waiting for the disk if it has to.
  Report record(Outcome outcome) {
    outcome.ended = wall_time();
    guard_->restore();
    outcome.done = request_.done_when && outcome.cause != Cause::collision &&
                   (outcome.done || condition_holds(*request_.done_when, request_));
    const bool has_failed = outcome.cause == Cause::exit && outcome.exit_code != 0;
    outcome.ran_out_of_gpu_memory = has_failed && shows_gpu_out_of_memory(folder_.log());
    outcome.ran_out_of_processes = has_failed && shows_lack_of_processes(folder_.log());
    if (has_failed && !outcome.done && !outcome.ran_out_of_gpu_memory && guard_->has_claim()) {
      fall_back_if_checkpoint_is_broken(request_, folder_, outcome);
    }
    if (request_.is_read_elsewhere) {
      outcome.output = measure_output(folder_, workspace_.trial_dir(request_.attempt.trial));
    }
    for (; guard_->has_claim(); guard_->restore()) {
      try {
        folder_.write_exit(outcome);
        break;
      } catch (const SystemError& error) {
        if (has_failed && error.is_out_of_space()) {
          outcome.cause = Cause::full_disk;
        }
        tell_controller(Report::Kind::trouble, error.what());
        std::this_thread::sleep_for(500ms);
      }
    }
    if (guard_->is_displaced()) {
      return {.kind = Report::Kind::taken_by_another};
    }
    return {.outcome = outcome};
  }

  void tell_controller(Report::Kind kind, const std::string& message) {
    if (controller_ != nullptr) {
      controller_->send(encode(Report{.kind = kind, .message = message}));
    }
  }

  const AttemptRequest& request_;
  Workspace workspace_;
  AttemptFolder folder_;
  Claim claim_;
  Interruptions interruptions_;
  LineSocket* controller_;  // Null in a Slurm job.
  TimePoint started_ = claim_.taken;
  std::optional<FolderGuard> guard_;
  int log_ = -1;
  std::optional<mode_t> own_umask_ = inherited_settings().umask;
  std::optional<GpuClaim> gpus_;
};

/// In a busy sweep it comes in less time than falling asleep and being woken takes.
std::optional<std::string> next_request(LineSocket& controller) {
  const Stopwatch waited;
  while (!wait_readable(controller.descriptor(), {}, 0ms) && waited.elapsed() < 1ms) {
    std::this_thread::yield();
  }
  return controller.read_line();
}

}  // namespace

void serve_as_supervisor(Fd socket) {
  const SignalQueue signals = become_supervisor();
  const ProcessIdentity self = this_process();
  LineSocket controller(std::move(socket));
  while (const std::optional<std::string> line = next_request(controller)) {
    while (signals.take()) {
      // A signal that came too late for the last attempt must not end this one.
    }
    const AttemptRequest request = decode_request(*line);
    controller.send(encode(Supervision(request, self, signals, &controller).run()));
  }
}

Report supervise_alone(const AttemptRequest& request, const SignalQueue& signals) {
  return Supervision(request, this_process(), signals, nullptr).run();
}

}  // namespace sweepq
