#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "spec/experiment.h"

namespace sweepq {

/// How far a trial has been trained, and at what cost, over all of its attempts. It is kept if its
/// step `follows_training`. A step says how many are done, so the first epoch is 1 however the
/// script counts.
struct TrainingRecord {
  /// The objective that the curve is of.
  std::string metric;
  /// As `sample_curve` leaves it. For an aggregate, each value is the aggregate so far. Only the
  /// first report of a step counts.
  std::vector<CurveSample> curve;
  /// How many reports the curve was sampled from.
  std::size_t reports = 0;
  /// The latest values, if the objective is their mean.
  std::vector<double> window;
  /// The objective is not finite at present.
  bool has_diverged = false;

  /// Where it stands. That is before the curve's end while it repeats work.
  double steps = 0;
  /// With those that it has repeated.
  double steps_spent = 0;
  /// Where a run from nothing first reports.
  double first_step = 0;
  bool counts_from_zero = false;

  /// Its last attempt was asked to stop.
  bool was_stopped = false;
  /// How often it went on after that, and how often it started from nothing.
  int resumes = 0;
  int restarts = 0;
  /// What the last attempt that could be timed took beyond its new steps.
  std::optional<double> launch_seconds;

  // The rest is not part of the encoded record.

  double seconds = 0;
  int launches = 0;
  /// If it runs, where its curve ended when it was launched or last due.
  double judged_step = 0;
  /// It runs, and has come far enough since then to be judged.
  bool is_due = false;

  /// Where the curve ends, or 0.
  double reach() const { return curve.empty() ? 0 : curve.back().step; }
  /// The latest value of the objective. NaN if there is none.
  double value() const;
};

std::string encode_training(const TrainingRecord& record);

/// If the text has no curve of the step's objective, that is taken from the trial's metrics.
TrainingRecord decode_training(std::string_view text, const Metrics& metrics, const Step& step);

/// The last step of a trial, if the spec says.
std::optional<double> length_of(const Step& step, const Params& params);

/// Whether the step's search wants to judge a running trial now.
bool is_due(const Step& step, const TrainingRecord& record, std::optional<double> length);

}  // namespace sweepq
