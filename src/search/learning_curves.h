#pragma once

#include <span>
#include <vector>

#include "base/metrics.h"
#include "search/axes.h"
#include "search/model.h"

// What a search can learn from trials that were stopped before their end.

namespace sweepq {

/// On the straight line between the two nearest samples, and level beyond the first and the last.
/// The curve must not be empty.
double value_at(std::span<const CurveSample> curve, double step);

/// Gives each pruned point the loss that it would probably have ended with. It is taken to go on
/// like the nearest point that got further, but never to end better than that one.
void estimate_final_losses(const Axes& axes, std::vector<Result>& results);

/// The final losses of the points that ran to their end, and for every point its least loss so far
/// at a few steps, though none below its final loss. Best first. `progress` goes by the logarithm
/// of the step. Empty if no point was pruned, or none has reported twice.
std::vector<Measurement> measurements_along_curves(std::span<const Result> results);

}  // namespace sweepq
