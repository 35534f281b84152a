#pragma once

#include "controller/observers/code_watch.h"
#include "engine/attempt_observer.h"

namespace sweepq {

/// Writes launches and verdicts to the store.
class Recorder final : public AttemptObserver {
 public:
  Recorder(EventLoop& loop, StoreThread& store) : store_(store), code_(loop, store) {}

  void started(const RecordLaunch& launch) override;
  void ended(const RecordVerdict& verdict) override;

 private:
  StoreThread& store_;
  CodeWatch code_;
};

}  // namespace sweepq
