#pragma once

#include <cstdint>

#include "base/files.h"
#include "base/ids.h"
#include "spec/document.h"
#include "spec/experiment.h"
#include "spec/value.h"

// Workspaces hold these hashes. Any change to what they cover makes users run everything again, so
// a new key may enter them only when it is set.

namespace sweepq {

/// `folder` is where relative paths start, from the project folder.
std::uint64_t identity_of(const Recipe& recipe, const Node& step, const Path& folder);

/// The same for any order of the parameters.
std::uint64_t hash_params(const Params& params);

TrialId trial_id(const Step& step, const Params& params);

}  // namespace sweepq
