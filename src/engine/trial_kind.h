#pragma once

#include <optional>

#include "base/outcome.h"
#include "policy/speed_table.h"
#include "spec/experiment.h"

namespace sweepq {

/// Keeps the parameters in `speed_depends_on`. Without that, it drops those that do not change the
/// work of a step: the seed, the total of `progress`, and fractions such as a learning rate.
policy::TrialKind kind_of(const Experiment& experiment, const Params& params,
                          const Resources& resources);

/// Whether a later attempt starts from the progress of the last.
inline bool goes_on(const Step& step) {
  return step.resumes() || step.scheduling.preemptible;
}

/// The first and the latest step of an attempt, as its script counts them.
struct StepSpan {
  double first = 0;
  double last = 0;
};

/// The value of `progress` at which the trial is done, or 1 if the step has no such metric.
/// Nothing if it has one, but states no total.
std::optional<double> total_steps(const Step& step, const Params& params);

/// How far a trial has come, in the steps that `total_steps` counts.
struct TrialProgress {
  double done = 0;
  /// As the trial itself reports it, for a step that names its metric but states no total.
  std::optional<double> total;

  bool operator==(const TrialProgress&) const = default;
};

/// Nothing if the metrics do not say. Where the step names no metric, a trial that reports
/// `progress` and `total` has done that part of its one step.
std::optional<TrialProgress> progress_in(const Metrics& metrics, const Step& step);

}  // namespace sweepq
