#pragma once

#include <vector>

#include "spec/space.h"
#include "spec/value.h"

namespace sweepq {

/// Whether every `--only` lets these values through.
bool passes(const Params& params, const std::vector<Filter>& filters);

/// The space's `--only`, but for that of `seeds`, which are no part of a point.
std::vector<Filter> filters_of_points(const Space& space);

}  // namespace sweepq
