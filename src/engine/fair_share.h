#pragma once

#include <compare>

#include "base/clock.h"

namespace sweepq {

/// One experiment's account. Shares are parts of a whole target.
struct Standing {
  double weight = 1;
  double held = 0;
  /// What it has held, summed over time, for each unit of weight.
  double served = 0;

  void charge(Duration elapsed) { served += held * to_seconds(elapsed) / weight; }
};

/// The lower turn goes first.
///
/// Each experiment is owed its weight's part of the machine, and one whose next trial stays within
/// that part goes ahead. What is left over, as when weights of 3 and 1 share a single GPU, goes to
/// whoever has been served least, so that the weights hold over time.
struct Turn {
  bool exceeds_its_part = false;
  double served = 0;
  double held_by_weight = 0;

  auto operator<=>(const Turn&) const = default;
};

inline Turn turn_of(const Standing& standing, double wanted, double total_weight) {
  constexpr double rounding = 1e-9;
  return {.exceeds_its_part = standing.held + wanted > (standing.weight / total_weight) + rounding,
          .served = standing.served,
          .held_by_weight = (standing.held + wanted) / standing.weight};
}

}  // namespace sweepq
