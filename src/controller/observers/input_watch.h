#pragma once

#include <string>
#include <vector>

#include "base/event_loop.h"
#include "controller/newsfeed.h"
#include "controller/store_thread.h"
#include "engine/attempt_observer.h"

namespace sweepq {

/// A trial's id covers its `inputs` as they were when it was listed. This finds out, off the loop,
/// whether they are still the same. Trials that come together share one look at the disk.
class InputWatch final : public AttemptObserver {
 public:
  InputWatch(EventLoop& loop, StoreThread& store, Newsfeed& news)
      : loop_(loop), store_(store), news_(news) {}

  void started(const RecordLaunch& launch) override;

  /// `then` follows any news of a change, and at once if the trial has no inputs.
  void check(const SharedTicket& ticket, Task then);

 private:
  struct Check {
    SharedTicket ticket;
    Task then;
  };

  void check_waiting();
  void note_change(TrialId trial, const std::string& input);

  EventLoop& loop_;
  StoreThread& store_;
  Newsfeed& news_;
  std::vector<Check> waiting_;
  bool is_checking_ = false;
};

}  // namespace sweepq
