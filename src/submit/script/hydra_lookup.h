#pragma once

#include "base/workspace.h"
#include "import/reader.h"

namespace sweepq {

/// If the step's command is a multirun of a Hydra app, makes its sweeps the step's parameters. This
/// comes before the step is read, so the script is asked with no trial's values filled in.
void take_sweeps_from_hydra(Definition& step, const Workspace& workspace, Remarks& remarks);

}  // namespace sweepq
