#pragma once

#include <string>

#include "base/ids.h"
#include "base/outcome.h"
#include "base/workspace.h"

namespace sweepq {

/// If the attempt started from nothing although the trial had a checkpoint, says so, with the line
/// that would have it resume. Otherwise it is empty.
std::string advice_on_resuming(const Workspace& workspace, AttemptId attempt,
                               const Outcome& outcome);

}  // namespace sweepq
