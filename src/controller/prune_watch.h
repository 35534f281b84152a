#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "attempt/metric_reader.h"
#include "base/event_loop.h"
#include "controller/ledger.h"
#include "search/pruner.h"

namespace sweepq {

/// Passes the reports of live attempts to their step's pruner, and has the store end those that it
/// judges poor. A pruner is stored nowhere: a new one reads the earlier trials' logs.
class PruneWatch {
 public:
  PruneWatch(EventLoop& loop, std::optional<Ledger>& ledger) : loop_(loop), ledger_(ledger) {}

  /// Does nothing if the step does not prune, or the attempt is being watched.
  void watch(const SharedTicket& ticket);
  void hear(AttemptId attempt, std::span<const SeriesPoint> reports);

  /// What it still reports comes too late to stop it.
  void note_end(AttemptId attempt);

  /// Returns whether it was pruned.
  bool forget(AttemptId attempt);

 private:
  /// One definition's pruner.
  struct Judge {
    std::shared_ptr<const Terms> terms;
    /// Nothing while the logs are being read.
    std::optional<Pruner> pruner;
    /// What has happened meanwhile.
    std::vector<Task> backlog;
  };

  struct Run {
    SharedTicket ticket;
    RunKey key;
    std::shared_ptr<Judge> judge;
    bool has_ended = false;
    bool is_pruned = false;
  };

  std::shared_ptr<Judge> judge_for(const SharedTicket& ticket);
  void refill(const std::shared_ptr<Judge>& judge, const SharedTicket& ticket);
  static void when_ready(Judge& judge, Task task);
  void prune_point(const Run& run, const std::string& reason);

  EventLoop& loop_;
  std::optional<Ledger>& ledger_;
  std::map<ExperimentId, std::shared_ptr<Judge>> judges_;
  std::map<AttemptId, std::shared_ptr<Run>> runs_;
};

}  // namespace sweepq
