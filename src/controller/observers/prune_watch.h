#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/event_loop.h"
#include "controller/store_thread.h"
#include "engine/attempt_observer.h"
#include "engine/pruning.h"

namespace sweepq {

/// Passes the reports of live attempts to their step's `Pruning`, and has the store end those that
/// it picks. A pruner is stored nowhere: a new one reads the earlier trials' logs.
class PruneWatch final : public AttemptObserver {
 public:
  PruneWatch(EventLoop& loop, StoreThread& store);

  void started(const RecordLaunch& launch) override;
  void reported(AttemptId attempt, const AttemptReports& reports) override;
  void exited(const SharedTicket& ticket) override;
  void ended(const RecordVerdict& verdict) override;

 private:
  using Update = std::function<void(Pruning&)>;

  /// One definition's.
  struct StepPruning {
    /// Of the first of its attempts, which keeps the step alive.
    SharedTicket ticket;
    /// Nothing while the logs are being read.
    std::optional<Pruning> pruning;
    /// What has happened meanwhile.
    std::vector<Update> backlog;

    void apply(Update update);
  };

  struct Watched {
    SharedTicket ticket;
    std::shared_ptr<StepPruning> step;
    /// The pruner has been told whether it starts from nothing.
    bool has_begun = false;
  };

  Watched* watch(const SharedTicket& ticket);
  static void begin(Watched& watched);
  std::shared_ptr<StepPruning> step_of(const SharedTicket& ticket);
  void read_earlier_trials(const std::shared_ptr<StepPruning>& step);
  void look_again();
  void carry_out(StepPruning& step);

  EventLoop& loop_;
  StoreThread& store_;
  std::map<ExperimentId, std::shared_ptr<StepPruning>> steps_;
  std::map<TrialId, Watched> watched_;
  Stopwatch clock_;
  Timer timer_;
};

}  // namespace sweepq
