#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/outcome.h"
#include "base/signals.h"
#include "runner/folder.h"
#include "runner/request.h"

namespace sweepq {

/// Tells a supervisor to look for its attempt's `stop`, `preempt` and `hold` files.
inline constexpr int nudge_signal = SIGUSR1;

/// Tells a supervisor that its allocation is about to end.
inline constexpr int warning_signal = SIGUSR2;

/// Makes this process the one that reaps a job's orphans, and hears the signals meant for the job.
SignalQueue become_supervisor();

/// What reaches a supervisor from outside while it has an attempt.
class Interruptions {
 public:
  Interruptions(const SignalQueue& signals, const AttemptFolder& folder)
      : signals_(signals), folder_(folder) {}

  /// Waits for a signal, or for `patience`. Returns why the attempt is to end, if it is.
  std::optional<Cause> wait(Duration patience);

  /// Slurm ends a job by sending CONT to each of its processes, and then TERM to each, so the job
  /// may die of that before we have ours. After a CONT, this waits a moment for the TERM.
  void wait_if_heralded();

  /// `check` is called every few seconds of waiting. If it returns false, the attempt is lost.
  void keep_checking(std::function<bool()> check) { check_ = std::move(check); }

  std::optional<Cause> cause() const { return cause_; }

  /// Whether the last nudge found the `hold` file, and the hold has not been given up since.
  bool is_hold_wanted() const { return is_hold_wanted_ && !cause_; }
  void give_up_hold() { is_hold_wanted_ = false; }

  /// The preemption is the controller's, so the job has had no signal but from us.
  bool is_preempted_by_request() const { return cause_ == Cause::preemption && is_by_request_; }

 private:
  const SignalQueue& signals_;
  const AttemptFolder& folder_;
  std::function<bool()> check_;
  Stopwatch since_look_;
  std::optional<Stopwatch> since_continued_;
  std::optional<Cause> cause_;
  bool is_by_request_ = false;
  bool is_hold_wanted_ = false;
};

/// Watches a child until it and all its descendants have gone, ending them if a limit or an
/// interruption says so. This process must be their subreaper. `input` leads to the child's.
Outcome watch_command(pid_t leader, const AttemptRequest& request, const Claim& claim,
                      const AttemptFolder& folder, Interruptions& interruptions, Fd input = {});

/// Signals the processes that a claim tells of, and kills those that outlast the grace period.
void end_survivors(const Claim& claim, int signal, Duration grace, Interruptions& interruptions);

}  // namespace sweepq
