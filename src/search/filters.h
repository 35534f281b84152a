#pragma once

#include <string>
#include <vector>

#include "spec/space.h"
#include "spec/value.h"

namespace sweepq {

/// `0.001` also matches `1e-3`, and `true` matches `True`.
bool matches(const Value& value, const std::string& wanted);

/// Whether every `--only` lets these values through.
bool passes(const Params& params, const std::vector<Filter>& filters);

/// The space's `--only`, but for that of `seeds`, which are no part of a point.
std::vector<Filter> filters_of_points(const Space& space);

}  // namespace sweepq
