#pragma once

#include "sim/forecast.h"
#include "sim/pace.h"
#include "sim/scenario.h"

namespace sweepq::sim {

/// Plays the scenario once, on the engine of real runs. The forecasts have no range.
Forecasts rehearse(const Scenario& scenario, Pace& pace, Luck luck);

}  // namespace sweepq::sim
