#pragma once

#include <optional>
#include <string>

#include "base/files.h"

// A parcel is a folder that the Python package sends along with a step, such as a pickled function
// and the code that calls it. The command names it as `{parcels}/NAME`. It is kept in the workspace
// and copied into the step's snapshot, so it reaches any host that the code does.

namespace sweepq {

struct Step;

Path parcels_in_workspace(const Path& workspace);
Path parcels_in_snapshot(const Path& frozen_folder);

/// The NAME in the step's command.
std::optional<std::string> parcel_of(const Step& step);

}  // namespace sweepq
