#include "targets/local/local_target.h"

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "runner/command_watch.h"
#include "runner/folder.h"
#include "runner/gpu_turns.h"
#include "targets/local/stray_use.h"
#include "targets/nvidia_smi.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

constexpr Duration folder_period = 200ms;
constexpr Duration pause_after_trouble = 1s;
constexpr Duration pause_at_limit = 250ms;
/// A supervisor that is alive takes two seconds to put a deleted claim back.
constexpr Duration claim_patience = 5s;

/// A failure on a GPU that has gone bad, or has gone, is not the trial's.
Outcome blame_faulty_gpu(Outcome outcome, const std::vector<GpuGrant>& granted,
                         const Variables& variables) {
  HostReading reading;
  query_gpus(variables, reading);
  for (const GpuGrant& grant : granted) {
    const auto gpu = std::ranges::find(reading.gpus, grant.uuid, &Gpu::uuid);
    const bool has_gone =
        gpu == reading.gpus.end() && !reading.gpus.empty() && grant.uuid.starts_with("GPU-");
    if (has_gone || (gpu != reading.gpus.end() && !gpu->fault.empty())) {
      outcome.cause = Cause::loss;
      outcome.faulty_gpu = grant.uuid;
      outcome.detail = "GPU " + grant.index +
                       " failed: " + (has_gone ? "nvidia-smi no longer lists it" : gpu->fault);
    }
  }
  return outcome;
}

}  // namespace

LocalTarget::LocalTarget(EventLoop& loop, Workspace workspace, const Path& notes,
                         TargetListener& listener)
    : loop_(loop),
      workspace_(std::move(workspace)),
      listener_(listener),
      copies_(loop, notes / "copies", [this] { listener_.became_quiet(); }),
      supervisors_(loop),
      folder_timer_(loop, [this] { look_at_unsupervised(); }),
      stray_timer_(loop, [this] { look_for_stray_use(); }) {}

void LocalTarget::launch(const Job& job) {
  const auto refuse_soon = [this, attempt = job.attempt](const std::string& reason,
                                                         Duration pause) {
    forget(attempt);
    loop_.post([this, attempt, reason, pause] { listener_.refused(attempt, reason, pause); });
  };
  if (const auto objection = limit_.objection(running_.size(), wall_time())) {
    refuse_soon(*objection, pause_at_limit);
    return;
  }
  try {
    // An earlier launch under this number may have been called off before it began.
    AttemptFolder(workspace_.attempt_dir(job.attempt)).withdraw_stop();
    hand_to_supervisor(add(job));
  } catch (const SystemError& error) {
    refuse_soon(error.is_shortage() ? note_shortage(job.attempt, error.code()) : error.what(),
                pause_after_trouble);
  } catch (const Error& error) {
    refuse_soon(error.what(), pause_after_trouble);
  } catch (const std::bad_alloc&) {
    refuse_soon(note_shortage(job.attempt, ENOMEM), pause_after_trouble);
  }
  if (!job.placement.gpus.empty() && !job.time_left) {
    stray_period_ = 2s;
    stray_timer_.set_unless_pending(stray_period_);
  }
}

std::optional<Placement> LocalTarget::adopt(const Job& job) {
  const AttemptFolder folder(workspace_.attempt_dir(job.attempt));
  const Sighting sighting = look_at(folder);
  const bool is_claimed = sighting.state != Sighting::State::unclaimed;
  const std::optional<std::string> token =
      is_claimed ? std::nullopt : inherited_commands_.token_of(folder);
  if (!is_claimed && !token) {
    return std::nullopt;
  }
  Job placed = job;
  placed.placement = {local_name,
                      (is_claimed ? sighting.claim.placement : job.recorded_placement).gpus};
  add(placed).token = token;
  folder_timer_.set(0ms);
  return placed.placement;
}

void LocalTarget::stop(AttemptId attempt) {
  if (const auto found = running_.find(attempt); found != running_.end()) {
    found->second.since_stop = found->second.since_stop.value_or(Stopwatch());
  }
  ask_to_end(attempt, &AttemptFolder::request_stop);
}

void LocalTarget::preempt(AttemptId attempt) {
  ask_to_end(attempt, &AttemptFolder::request_preemption);
}

void LocalTarget::hold(AttemptId attempt, bool is_held) {
  const auto found = running_.find(attempt);
  if (found == running_.end()) {
    return;
  }
  const Path file = AttemptFolder(workspace_.attempt_dir(attempt)).hold_file();
  std::error_code absent;
  if (is_held) {
    try_append(file, "\n");
  } else {
    fs::remove(file, absent);
  }
  signal_supervisor(found->second, nudge_signal);
}

void LocalTarget::ask_to_end(AttemptId attempt, void (AttemptFolder::*request)() const) {
  const auto found = running_.find(attempt);
  if (found == running_.end()) {
    return;
  }
  const AttemptFolder folder(workspace_.attempt_dir(attempt));
  int signal = nudge_signal;
  try {
    (folder.*request)();
  } catch (const SystemError&) {
    signal = SIGTERM;  // It ends as if preempted, and the store knows whether it is to go on.
  }
  signal_supervisor(found->second, signal);
}

void LocalTarget::signal_supervisor(const Running& running, int signal) const {
  const AttemptFolder folder(workspace_.attempt_dir(running.request.attempt));
  if (running.supervisor != 0) {
    // One that has only just started would die of the signal. It looks for the file by itself.
    if (path_exists(folder.claim_file())) {
      ::kill(running.supervisor, signal);
    }
  } else if (const std::optional<Claim> claim = folder.read_claim()) {
    send_signal(claim->supervisor, signal);
  }
}

void LocalTarget::measure(const std::string& /*host*/,
                          const std::function<void(HostReading)>& done) {
  loop_.in_background([variables = variables_,
                       workspace = workspace_] { return read_this_machine(variables, workspace); },
                      done);
}

void LocalTarget::await_gpus(const std::string& /*host*/, const std::vector<std::string>& uuids) {
  wait_for_gpus(gpu_claims_folder(), workspace_.root(), uuids);
}

std::string LocalTarget::trouble() const {
  for (const auto& [attempt, running] : running_) {
    if (!running.trouble.empty()) {
      return running.trouble;
    }
  }
  return {};
}

LocalTarget::Running& LocalTarget::add(const Job& job) {
  Bindings bindings = bindings_of(job);
  bindings.port = bindings.port == 0 ? unused_port() : bindings.port;
  Running running{.request = make_request(job, bindings), .port = bindings.port};
  copies_.add_user(running.request.stage);
  return running_[job.attempt] = std::move(running);
}

int LocalTarget::unused_port() const {
  while (true) {
    const int port = find_free_port();
    if (std::ranges::none_of(running_,
                             [&](const auto& other) { return other.second.port == port; })) {
      return port;
    }
  }
}

void LocalTarget::hand_to_supervisor(Running& running) {
  running.supervisor = supervisors_.assign(
      running.request, [this, attempt = running.request.attempt](
                           const std::optional<Report>& report) { on_report(attempt, report); });
}

void LocalTarget::on_report(AttemptId attempt, const std::optional<Report>& report) {
  if (!report || report->kind == Report::Kind::taken_by_another) {
    running_.at(attempt).supervisor = 0;
    folder_timer_.set_unless_pending(folder_period);
  } else if (report->outcome) {
    if (report->outcome->ran_out_of_processes) {
      note_shortage(attempt, EAGAIN);
    }
    end(attempt, *report->outcome);
  } else if (report->kind == Report::Kind::shortage) {
    refuse(attempt, note_shortage(attempt, report->error), pause_after_trouble);
  } else if (report->kind == Report::Kind::gpus_taken) {
    refuse(attempt, "another workspace took its GPUs first", 0ms);
  } else if (report->kind == Report::Kind::refused) {
    refuse(attempt, report->message, pause_after_trouble);
  } else if (report->kind == Report::Kind::notice) {
    listener_.notice(report->message);
  } else {
    running_.at(attempt).trouble = report->message;
    listener_.notice("trial " + short_name(attempt.trial) +
                     " has ended, and its result is kept until it can be written");
  }
}

void LocalTarget::look_at_unsupervised() {
  std::vector<AttemptId> attempts;
  for (const auto& [attempt, running] : running_) {
    if (running.supervisor == 0) {
      attempts.push_back(attempt);
    }
  }
  LiveCommands live_commands;
  for (const AttemptId attempt : attempts) {
    try {
      look_at_folder(attempt, running_.at(attempt), live_commands);
    } catch (const SystemError& error) {
      listener_.notice(error.what());  // Not knowing is not a reason to give up on it.
    }
  }
  if (!attempts.empty()) {
    folder_timer_.set(folder_period);
  }
}

void LocalTarget::look_at_folder(AttemptId attempt, Running& running, LiveCommands& live_commands) {
  const AttemptFolder folder(workspace_.attempt_dir(attempt));
  const Sighting sighting = look_at(folder);
  switch (sighting.state) {
    case Sighting::State::unclaimed:
      // The job may end before its supervisor has put the claim back.
      running.token = running.token ? running.token : live_commands.token_of(folder);
      if (running.token) {
        await_claim(running, *running.token);
      } else {
        refuse(attempt, "its supervisor ended before starting it", 0ms);
      }
      break;
    case Sighting::State::supervised:
      running.since_claim_went.reset();
      break;
    case Sighting::State::orphaned:
      hand_to_supervisor(running);
      break;
    case Sighting::State::elsewhere:
      // Only the user's word can stand in for proof that it has died.
      if (running.since_stop && running.since_stop->elapsed() > running.request.grace + 5s) {
        end(attempt, {.cause = Cause::stop,
                      .started = sighting.claim.taken,
                      .ended = wall_time(),
                      .detail = "no answer from " + sighting.claim.supervisor.host});
      }
      break;
    case Sighting::State::ended:
      end(attempt, sighting.outcome);
      break;
  }
}

/// If no supervisor puts the deleted claim back, we write that of a dead one. The job is then ended
/// like any other that has lost its supervisor.
void LocalTarget::await_claim(Running& running, const std::string& token) const {
  running.since_claim_went = running.since_claim_went.value_or(Stopwatch());
  if (running.since_claim_went->elapsed() < claim_patience) {
    return;
  }
  const AttemptRequest& request = running.request;
  const AttemptFolder folder(workspace_.attempt_dir(request.attempt));
  make_folder_and_parent(folder.path());
  folder.take({.workspace = request.workspace,
               .attempt = request.attempt,
               .supervisor = {.host = this_host(), .boot = this_process().boot},
               .token = token,
               .taken = wall_time(),
               .placement = request.placement,
               .command = request.command});
}

std::string LocalTarget::note_shortage(AttemptId attempt, int error) {
  // The same words whichever call has failed, so that the user is told once.
  std::string reason = SystemError("start more trials", error).what();
  limit_.note_shortage(running_.size() - running_.count(attempt), reason, wall_time());
  listener_.notice("fewer trials run at once: " + reason);
  return reason;
}

void LocalTarget::refuse(AttemptId attempt, const std::string& reason, Duration pause) {
  forget(attempt);
  listener_.refused(attempt, reason, pause);
}

void LocalTarget::end(AttemptId attempt, const Outcome& outcome) {
  const std::vector<GpuGrant> gpus = running_.at(attempt).request.placement.gpus;
  forget(attempt);
  if (gpus.empty() || outcome.cause != Cause::exit || outcome.exit_code == 0) {
    listener_.ended(attempt, outcome);
    return;
  }
  loop_.in_background(
      [gpus, outcome, variables = variables_] {
        return blame_faulty_gpu(outcome, gpus, variables);
      },
      [this, attempt](const Outcome& judged) { listener_.ended(attempt, judged); });
}

void LocalTarget::forget(AttemptId attempt) {
  if (const auto forgotten = running_.extract(attempt)) {
    copies_.remove_user(forgotten.mapped().request.stage);
  }
}

void LocalTarget::look_for_stray_use() {
  if (std::ranges::all_of(running_, [](const auto& entry) {
        return entry.second.request.placement.gpus.empty();
      })) {
    return;
  }
  loop_.in_background([variables = variables_,
                       workspace = workspace_] { return find_stray_gpu_use(variables, workspace); },
                      [this](const std::vector<std::string>& warnings) {
                        for (const std::string& warning : warnings) {
                          listener_.notice(warning);
                        }
                        // A script picks its GPU as it starts, so look often at first and then
                        // seldom.
                        stray_period_ = std::min<Duration>(stray_period_ * 2, 5min);
                        stray_timer_.set_unless_pending(stray_period_);
                      });
}

}  // namespace sweepq
