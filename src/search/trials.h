#pragma once

#include <functional>

#include "base/ids.h"
#include "spec/experiment.h"
#include "spec/value.h"

namespace sweepq {

struct PlannedTrial {
  TrialId id{};
  Params params;
  /// An earlier entry was this same trial.
  bool is_repeat = false;
};

/// Visits the step's trials in order, each once, without holding their values in memory. The same
/// step always gives the same trials. Throws before the first visit if there are too many.
/// A fault that only some values bring out is thrown when their turn comes.
void for_each_trial(const Step& step, const std::function<void(const PlannedTrial&)>& visit);

/// The same, but with the repeats that a list of jobs may hold.
void for_each_entry(const Step& step, const std::function<void(const PlannedTrial&)>& visit);

}  // namespace sweepq
