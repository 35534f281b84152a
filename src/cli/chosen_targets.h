#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/workspace.h"
#include "spec/config.h"

namespace sweepq {

/// Throws unless each secret that the target names has a value that suits its place.
void require_usable_secrets(const Node& target, const Workspace& workspace);

/// The config with each mode of a jaynes file that the steps name as a target. Prints what there is
/// to say of those, and sets `obstacle` if one must not be run. Throws if a secret is missing.
Config with_chosen_targets(Config config, std::span<const Definition> steps,
                           const Workspace& workspace, std::optional<std::string>& obstacle);

}  // namespace sweepq
