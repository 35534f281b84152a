#pragma once

#include <span>
#include <string>

#include "base/workspace.h"

namespace sweepq {

/// Writes these stand-ins' Python files into the workspace, unless they are there as we have them.
void install_stand_ins(std::span<const std::string> names, const Workspace& workspace);

}  // namespace sweepq
