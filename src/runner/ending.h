#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <vector>

#include "runner/children.h"
#include "runner/command_watch.h"
#include "runner/save_watch.h"

namespace sweepq {

/// Lists the processes that are left.
using Finder = std::function<std::vector<pid_t>()>;

/// The time from when a job is asked to end until it is killed.
class Grace {
 public:
  Grace(Duration length, Interruptions& interruptions)
      : length_(length), interruptions_(interruptions) {}

  Duration length() const { return length_; }
  Duration waited() const { return since_start_.elapsed(); }
  Duration left() const { return length_ - waited(); }

  /// Between two looks. Most jobs end at once, so the first looks come soon.
  void pause(Duration longest = 100ms);

 private:
  Duration length_;
  Interruptions& interruptions_;
  Stopwatch since_start_;
};

/// Signals the processes, each in its turn, and kills those that outlast the grace.
void end_processes(const Finder& find, int signal, Grace grace);

/// Ends a job before its time. Its grace begins when this is made.
class CommandEnding {
 public:
  CommandEnding(Children& children, const AttemptRequest& request, const Claim& claim,
                const AttemptFolder& folder, Interruptions& interruptions);

  /// Returns when no save is under way, or it can be waited for no longer.
  void let_save_finish();

  /// Suspends the job after its save, for as long as that is wanted. Returns true if it is to be
  /// stopped. It is then still suspended, so that its signal comes before any more work.
  bool hold();

  /// Signals the job, kills what outlasts the grace, and sets aside any checkpoint that this cuts
  /// off. `input` leads to the leader's.
  void finish(Fd input, Outcome& outcome);

 private:
  bool should_wait_for_save(const std::vector<pid_t>& pids);

  /// A running process could begin its next save between our look and our signal, and would lose
  /// the checkpoint that it writes over. It is continued once it has the signal.
  void suspend_between_saves(pid_t pid);

  /// The processes that are ours to signal.
  std::vector<pid_t> find();

  Children& children_;
  const AttemptRequest& request_;
  const Claim& claim_;
  const AttemptFolder& folder_;
  Interruptions& interruptions_;
  Grace grace_;
  SaveWatch saves_;
  /// Our own srun, which signals the job's tasks on other nodes.
  std::optional<pid_t> messenger_;
  bool has_signalled_handler_ = false;
};

}  // namespace sweepq
