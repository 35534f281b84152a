#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace sweepq {

/// One parameter's value in each trial. Only the order of numbers matters, so any scale will do.
struct Factor {
  std::vector<double> values;
  /// The values only tell categories apart.
  bool is_categorical = false;
};

struct Importance {
  /// For each factor, the part of the outcome's variance that it has a hand in, alone or with
  /// others. Interactions count for each of their factors, so the sum may be above 1.
  std::vector<double> effects;
  /// The part of the variance that the model predicts in trials that it has not seen. Near or
  /// below 0, the effects are noise.
  double fit = 0;
};

inline constexpr std::size_t least_trials_for_importance = 6;

/// Sobol's total effects, by Jansen's estimator (1999), of a forest that is fitted to the trials.
/// Outcomes far outside the rest, as of a diverged run, are pulled in first. The same input gives
/// the same answer. Nothing if there are too few trials, or they all have one outcome.
std::optional<Importance> estimate_importance(std::span<const Factor> factors,
                                              std::span<const double> outcomes);

}  // namespace sweepq
