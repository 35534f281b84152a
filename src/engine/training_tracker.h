#pragma once

#include <optional>

#include "base/outcome.h"
#include "engine/training_record.h"
#include "engine/trial_kind.h"

namespace sweepq {

/// Adds what one attempt reports to its trial's `TrainingRecord`.
///
/// Its steps are those that the objective's reports carry, or else their count. If the objective is
/// not reported at each step, they are the values of `progress`. Those come second because a line
/// such as "resuming from epoch 3" is among them.
class TrainingTracker {
 public:
  TrainingTracker(const Step& step, TrainingRecord earlier, bool is_told_to_resume);

  void note_progress(StepSpan progress) { progress_ = progress; }
  void add_report(const SeriesPoint& report);
  /// They are about to come again, from a better series.
  void forget_reports();

  /// All that it has reported so far is in. The time is by any steady clock.
  void note_time(Duration now);

  TrainingRecord record() const;
  TrainingRecord final_record(const Outcome& outcome) const;

 private:
  struct TimedStep {
    double step = 0;
    Duration time{};
  };

  std::optional<double> step_of(const SeriesPoint& report);
  void extend_curve(double step, double value);
  double aggregate_with(double value);
  std::optional<StepSpan> span() const;

  std::optional<Aggregate> aggregate_;
  TrainingRecord earlier_;
  bool is_told_to_resume_;
  /// Up to date in what concerns the curve.
  TrainingRecord record_;
  std::optional<StepSpan> progress_;
  std::optional<StepSpan> reported_;
  bool reports_carry_steps_ = false;
  std::optional<TimedStep> first_timed_;
  TimedStep last_timed_;
};

}  // namespace sweepq
