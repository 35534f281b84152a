#pragma once

#include <span>

#include "base/variables.h"
#include "base/workspace.h"
#include "import/reader.h"
#include "spec/config.h"

namespace sweepq {

/// This process's variables, and the secrets if the target names any. Throws unless each has a
/// value that suits its place.
Variables variables_for_target(const Node& target, const Workspace& workspace);

/// The config with each target from another tool's file that the steps name, and with what `--set`
/// gives their targets. What there is to say of those goes into `remarks`. Throws if a secret is
/// missing.
Config with_chosen_targets(Config config, std::span<const Definition> steps,
                           const Workspace& workspace, Remarks& remarks);

}  // namespace sweepq
