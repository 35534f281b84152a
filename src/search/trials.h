#pragma once

#include <functional>

#include "base/ids.h"
#include "spec/experiment.h"
#include "spec/value.h"

namespace sweepq {

struct PlannedTrial {
  TrialId id{};
  Params params;
};

/// Visits the step's trials in order, each once, without holding their values in memory. The same
/// step always gives the same trials. Throws before the first visit if there are too many.
/// A fault that only some values bring out is thrown when their turn comes.
void for_each_trial(const Step& step, const std::function<void(const PlannedTrial&)>& visit);

}  // namespace sweepq
