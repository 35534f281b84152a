#pragma once

#include <optional>
#include <span>
#include <string>

#include "spec/experiment.h"
#include "spec/prune_rule.h"

namespace sweepq {

/// One point against all that have reached a step. Values are losses: lower is better.
struct Comparison {
  double step = 0;
  double own = 0;
  /// Best first, with the point's own entry.
  std::span<const double> ranking;
};

/// Why the rule stops the point, if it does.
std::optional<std::string> reason_to_prune(const PruneRule& rule, const Objective& objective,
                                           const Comparison& comparison);

}  // namespace sweepq
