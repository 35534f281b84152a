#pragma once

#include <vector>

#include "base/workspace.h"
#include "cli/ranking.h"
#include "cli/verbs.h"

namespace sweepq {

/// Prints ranked experiments that have ended, and what the user should know about them.
ExitStatus summarize(std::vector<ResultSet> sets, const CommonOptions& common,
                     const Workspace& workspace);

}  // namespace sweepq
