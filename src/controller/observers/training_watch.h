#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/event_loop.h"
#include "engine/attempt_observer.h"
#include "engine/comparable_reports.h"
#include "engine/training_tracker.h"

namespace sweepq {

/// Keeps the `TrainingRecord` of each running trial whose step `follows_training`.
class TrainingWatch final : public AttemptObserver {
 public:
  /// Their seconds and launches are those of the one attempt.
  using Records = std::map<AttemptId, TrainingRecord>;

  /// `on_step` is called when a trial has got further.
  explicit TrainingWatch(Task on_step) : on_step_(std::move(on_step)) {}

  void started(const RecordLaunch& launch) override;
  void reported(AttemptId attempt, const AttemptReports& reports) override;
  void exited(const SharedTicket& ticket) override;
  void ended(const RecordVerdict& verdict) override { watched_.erase(verdict.ticket->trial); }

  /// The encoded record to store with a verdict, or nothing.
  std::string close(const RecordVerdict& verdict);

  /// Whether the step's search wants to judge one of its trials now.
  bool is_any_due(ExperimentId step) const;
  /// Adds the step's running trials, which then count as judged if they were due.
  void take_records(ExperimentId step, Records& records);

  /// The attempts on this machine that could make whole steps while they are being judged.
  std::set<AttemptId> quick_attempts(ExperimentId step, bool only_due) const;

  /// All the steps that the step's trials have been heard to make.
  double steps_heard(ExperimentId step) const;
  bool is_at_stated_end(TrialId trial) const;

 private:
  struct Watched {
    SharedTicket ticket;
    TrainingTracker tracker;
    std::optional<double> length;
    TimePoint began;
    /// As the tracker last had it, with `judged_step`.
    TrainingRecord record;
    double steps_made = 0;
    bool has_exited = false;
    /// The search has been told that it has diverged.
    bool is_known_to_diverge = false;

    SeriesUpdate::Basis basis = SeriesUpdate::Basis::recorded;
    int fit = 0;
    std::vector<SeriesPoint> held_back;
  };

  struct WatchedStep {
    ComparableReports comparable;
    double steps_heard = 0;
  };

  Watched* watch(const SharedTicket& ticket, TimePoint began);
  void hear(Watched& watched, const SeriesUpdate& update);
  static void let_through(Watched& watched, std::size_t held);
  std::size_t count_to_hold_back(const Watched& watched) const;
  static bool is_due(const Watched& watched);

  Task on_step_;
  std::map<TrialId, Watched> watched_;
  std::map<ExperimentId, WatchedStep> steps_;
  Stopwatch clock_;
};

}  // namespace sweepq
