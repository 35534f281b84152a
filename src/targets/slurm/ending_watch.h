#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "base/gpu.h"
#include "base/outcome.h"
#include "base/workspace.h"

namespace sweepq {

/// NFS may remember for a minute that a file was absent.
constexpr Duration longest_caching = 70s;

/// Holds back the ends of attempts until what their nodes have written can be seen from here.
class EndingWatch {
 public:
  /// Called off the loop, with the time so far, until it gives the outcome.
  using Look = std::function<std::optional<Outcome>(Duration waited)>;
  using Done = std::function<void(AttemptId, const Outcome&)>;

  EndingWatch(EventLoop& loop, Workspace workspace, Done done)
      : loop_(loop), workspace_(std::move(workspace)), done_(std::move(done)) {}

  /// Leaves the outcome as the attempt's exit record.
  void watch(AttemptId attempt, Look look);

  /// For an outcome that is known. It is passed on at once if its output has arrived.
  void watch(AttemptId attempt, const Outcome& outcome);

  /// As `Target::adopt`, for an attempt that no batch has any more. It may have an exit record.
  std::optional<Placement> adopt(AttemptId attempt);

  bool is_watching(AttemptId attempt) const { return watched_.contains(attempt); }

 private:
  struct Watched {
    Look look;
    Stopwatch age;
    std::unique_ptr<Timer> timer;
  };

  void look_at(AttemptId attempt);

  EventLoop& loop_;
  Workspace workspace_;
  Done done_;
  std::map<AttemptId, Watched> watched_;
};

/// Whether a file that is absent may only be so in this host's cache.
bool may_yet_appear(const Workspace& workspace, Duration waited);

}  // namespace sweepq
