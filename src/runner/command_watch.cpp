#include "runner/command_watch.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>

#include "runner/children.h"
#include "runner/conditions.h"
#include "runner/deadlines.h"
#include "runner/ending.h"

namespace sweepq {
namespace {

/// A controller on another host cannot signal us, so the stop file is also looked for this often.
constexpr Duration stop_file_period = 2s;

/// Any output or metric of the command's changes one of these.
using OutputMarks = std::array<std::int64_t, 4>;

OutputMarks output_marks_of(const AttemptRequest& request, const AttemptFolder& folder) {
  std::error_code absent;
  const auto summary_time = fs::last_write_time(trial_dir_of(request) / "metrics.json", absent);
  return {size_of_file(folder.log()), size_of_file(folder.metrics_file()),
          size_of_file(folder.logged_file()), summary_time.time_since_epoch().count()};
}

/// A job with a lease leaves by itself. Returns whether it reached its real end instead, and so
/// must not go again.
bool see_lease_out(Children& children, const AttemptRequest& request, const AttemptFolder& folder,
                   Interruptions& interruptions) {
  const Stopwatch waited;
  while (children.reap() && !children.exit_code() && waited.elapsed() < request.grace &&
         interruptions.cause() != Cause::stop) {
    interruptions.wait(100ms);
  }
  return children.exit_code() == 0 && !folder.has_given_up_lease();
}

/// A preemption from outside signals the job as well as us, so even a clean exit may be its answer.
bool has_finished_unasked(const Children& children, const Interruptions& interruptions) {
  const bool was_signalled =
      interruptions.cause() == Cause::preemption && !interruptions.is_preempted_by_request();
  return !was_signalled && children.exit_code() == 0;
}

/// Waits until the leader has ended, or has to. The outcome says which, and why.
Outcome await_reason_to_end(Children& children, const AttemptRequest& request,
                            const AttemptFolder& folder, Interruptions& interruptions,
                            const std::function<void()>& hold) {
  const Stopwatch running;
  Deadlines deadlines(request);
  OutputMarks marks{};
  while (true) {
    interruptions.wait(std::min(stop_file_period, deadlines.time_to_next_check(running.elapsed())));
    if (interruptions.is_hold_wanted()) {
      hold();
    }
    children.reap();
    if (children.exit_code()) {
      interruptions.wait_if_heralded();
    }
    if (interruptions.cause() && !has_finished_unasked(children, interruptions)) {
      return {.cause = *interruptions.cause()};
    }
    if (children.exit_code()) {
      return {};
    }
    if (request.stall) {
      const OutputMarks latest = output_marks_of(request, folder);
      if (std::exchange(marks, latest) != latest) {
        deadlines.note_output(running.elapsed());
      }
    }
    if (const std::optional<Outcome> overdue = deadlines.check(running.elapsed())) {
      return *overdue;
    }
  }
}

}  // namespace

SignalQueue become_supervisor() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  return {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGCONT, SIGXFSZ, nudge_signal, warning_signal};
}

std::optional<Cause> Interruptions::wait(Duration patience) {
  bool should_look = false;
  for (auto signal = signals_.take(patience); signal; signal = signals_.take()) {
    if (*signal == SIGTERM || *signal == SIGINT) {
      cause_ = cause_.value_or(Cause::preemption);
    } else if (*signal == warning_signal) {
      cause_ = cause_.value_or(Cause::time_limit);
    } else if (*signal == SIGCONT) {
      since_continued_.emplace();
    } else if (*signal == nudge_signal) {
      is_hold_wanted_ = path_exists(folder_.hold_file());
    }
    should_look = should_look || *signal != SIGCHLD;
  }
  if (should_look || since_look_.elapsed() >= stop_file_period) {
    since_look_.restart();
    if (check_ && !check_()) {
      cause_ = Cause::loss;
    } else if (folder_.stop_is_requested()) {
      cause_ = Cause::stop;
    } else if (!cause_ && folder_.preemption_is_requested()) {
      cause_ = Cause::preemption;
      is_by_request_ = true;
    }
  }
  return cause_;
}

void Interruptions::wait_if_heralded() {
  wait(0ms);
  while (!cause_ && since_continued_ && since_continued_->elapsed() < 2s) {
    wait(50ms);
  }
}

Outcome watch_command(pid_t leader, const AttemptRequest& request, const Claim& claim,
                      const AttemptFolder& folder, Interruptions& interruptions, Fd input) {
  Children children(leader);
  const Stopwatch running;
  // A job that Slurm has requeued goes on in the same log.
  const std::int64_t log_start = request.requeues > 0 ? size_of_file(folder.log()) : 0;
  bool is_suspended = false;
  Outcome outcome = await_reason_to_end(children, request, folder, interruptions, [&] {
    is_suspended = CommandEnding(children, request, claim, folder, interruptions).hold();
  });
  // Lightning answers TERM by exiting with 0. A quicker job cannot even have imported it.
  const bool was_terminated = outcome.cause == Cause::exit && children.exit_code() == 0 &&
                              running.elapsed() > 500ms &&
                              shows_lightning_was_terminated(folder.log(), log_start);
  const bool any_left = children.any_left();
  if (outcome.cause == Cause::preemption && interruptions.is_preempted_by_request() &&
      folder.has_lease()) {
    const bool has_finished = see_lease_out(children, request, folder, interruptions);
    outcome.cause = has_finished ? Cause::exit : interruptions.cause().value();
  }
  if (any_left && outcome.cause != Cause::exit) {
    CommandEnding ending(children, request, claim, folder, interruptions);
    if (!is_suspended) {
      ending.let_save_finish();
    }
    // That may have been its last save. `timeout` holds whatever the exit code.
    if (outcome.cause != Cause::timeout && has_finished_unasked(children, interruptions) &&
        !folder.has_given_up_lease()) {
      outcome = {};
    }
    ending.finish(std::move(input), outcome);
  } else if (any_left) {
    // A `tee` behind the command needs a moment to write its last lines.
    for (const Stopwatch lingering; children.reap() && lingering.elapsed() < 250ms;) {
      interruptions.wait(25ms);
    }
    input.close();
    end_processes([&] { return children.find_all(); }, SIGTERM, {request.grace, interruptions});
  }
  outcome.exit_code = children.exit_code();
  if (outcome.cause == Cause::exit && folder.has_given_up_lease()) {
    outcome.cause = Cause::preemption;  // It heard before we did, from the file or another rank.
  } else if (was_terminated) {
    outcome.exit_code = 128 + SIGTERM;
    outcome.detail = "a SIGTERM from outside stopped Lightning before the end of its training";
  }
  return outcome;
}

void end_survivors(const Claim& claim, int signal, Duration grace, Interruptions& interruptions) {
  end_processes([&] { return find_survivors(claim); }, signal, {grace, interruptions});
}

}  // namespace sweepq
