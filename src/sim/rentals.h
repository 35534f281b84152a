#pragma once

#include "sim/scenario.h"

namespace sweepq::sim {

/// Sets each step's `rentals` to the fewest hosts with which it meets its deadline. If none will
/// do, they are the fewest with which it ends as early as it can.
void choose_rentals(Scenario& scenario);

}  // namespace sweepq::sim
