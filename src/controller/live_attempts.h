#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/event_loop.h"
#include "engine/attempt_observer.h"
#include "runner/metric_reader.h"

namespace sweepq {

/// The table of attempts that are under way. It reads their metrics as their logs grow, off the
/// loop unless there is little, and tells the observers all that happens to them.
class LiveAttempts {
 public:
  struct Entry {
    SharedTicket ticket;
    /// Nothing while it is queued.
    std::optional<RecordLaunch> running;
    Metrics latest;

    /// Null before it has run, and after its last reports.
    std::shared_ptr<MetricReader> reader;
    /// Each moment that a poor trial runs on is wasted.
    bool is_urgent = false;
    Stopwatch age;
    bool is_told_to_resume = false;
    bool is_being_read = false;
    /// Once it has exited.
    std::function<void(const Metrics&)> on_last_reports;
  };

  LiveAttempts(EventLoop& loop, std::vector<AttemptObserver*> observers);

  /// How often to read logs.
  void set_period(Duration period) { period_ = period; }

  void start(const RecordLaunch& launch);

  /// Its target has taken the launch back.
  void forget(TrialId trial);

  /// Reads the rest. `done` may be called before this returns.
  void finish(const SharedTicket& ticket, std::function<void(const Metrics&)> done);

  void end(const RecordVerdict& verdict);

  const std::map<TrialId, Entry>& entries() const { return entries_; }
  bool is_running(TrialId trial) const;

  /// Adds its latest metrics to those of earlier attempts, or replaces them if it does not resume.
  void lay_over(TrialId trial, Metrics& earlier) const;

 private:
  Entry& follow(const SharedTicket& ticket);
  void read_all();
  void read_in_background(Entry& entry);
  void take_reports(Entry& entry, Metrics metrics, bool are_last);

  EventLoop& loop_;
  std::vector<AttemptObserver*> observers_;
  std::map<TrialId, Entry> entries_;
  Duration period_ = 1s;
  Stopwatch since_all_were_read_;
  Timer timer_;
};

}  // namespace sweepq
