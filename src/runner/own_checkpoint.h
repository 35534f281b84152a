#pragma once

#include <optional>

#include "base/ids.h"
#include "base/workspace.h"
#include "runner/request.h"

// A script may save anywhere. So each attempt lists the checkpoints that it writes outside its
// trial's folder, and a later one can find them.

namespace sweepq {

/// `file` has no link in it. It is listed if it is a checkpoint, or a part of one.
void note_saved_model(const AttemptRequest& request, const Path& file);

/// The newest of those in the trial's folder, and of those that its earlier attempts have saved
/// elsewhere and that nothing has changed since.
std::optional<Path> own_checkpoint(const Workspace& workspace, AttemptId attempt);

}  // namespace sweepq
