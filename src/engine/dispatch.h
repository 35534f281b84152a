#pragma once

#include "base/clock.h"
#include "engine/state.h"

namespace sweepq {

/// Goes once through the waiting trials, experiments by their turn and trials in order, and
/// launches those that fit. The first trial of a lane that does not fit saves what it needs, so
/// later trials pass it only with what it has no use for.
void dispatch(EngineState& state, TimePoint now);

}  // namespace sweepq
