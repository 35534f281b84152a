#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "spec/document.h"
#include "spec/experiment.h"

// What says how good a result is: the objectives, and the conditions of `search.require`.

namespace sweepq {

/// A condition as a filter of `results` takes it. `val/loss` and `max(acc)` are names.
Expression read_requirement(const Node& node);

/// The metrics that the step's objectives and conditions name, each once.
std::vector<std::string> criteria_of(const Step& step);

/// One for each objective. Lower is better, and a metric that is missing gives NaN.
std::vector<double> losses_of(std::span<const Objective> objectives, const Metrics& metrics);

/// As in `Expression::excesses`, for one condition after the other. All of a condition's are NaN
/// unless each metric that it names is finite.
std::vector<double> excesses_of(std::span<const Expression> conditions, const Metrics& metrics);

bool is_feasible(std::span<const double> excesses);

}  // namespace sweepq
