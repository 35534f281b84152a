#pragma once

#include <optional>
#include <vector>

#include "supervisor/foothold.h"
#include "supervisor/request.h"
#include "supervisor/staging.h"

namespace sweepq {

/// Fetches the archives that are missing, makes the output folders, and readies each mount's `to`.
/// That stays so while the result lives. Nothing if it was told to end.
std::optional<std::vector<Foothold>> prepare_mounts(const AttemptRequest& request,
                                                    const StagingHooks& hooks);

}  // namespace sweepq
