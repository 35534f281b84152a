#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/variables.h"
#include "base/workspace.h"
#include "spec/config.h"

namespace sweepq {

/// This process's variables, and the secrets if the target names any. Throws unless each has a
/// value that suits its place.
Variables variables_for_target(const Node& target, const Workspace& workspace);

/// The config with each mode of a jaynes file that the steps name as a target. Prints what there is
/// to say of those, and sets `obstacle` if one must not be run. Throws if a secret is missing.
Config with_chosen_targets(Config config, std::span<const Definition> steps,
                           const Workspace& workspace, std::optional<std::string>& obstacle);

}  // namespace sweepq
