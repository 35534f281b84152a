#pragma once

#include <string>

#include "search/training_options.h"
#include "spec/experiment.h"

// The parts of the sentences in which an automatic search explains itself.

namespace sweepq {

/// "after step 4 of 50 its loss was 0.52"
std::string describe_standing(const Objective& objective, const TrainingRun& run);

/// "its chance of ending better than 0.31, the best so far, was about 3%"
std::string describe_chance(const Objective& objective, const TrainingOption& option,
                            const TrainingRun& best);

}  // namespace sweepq
