#pragma once

#include <memory>
#include <span>

#include "base/files.h"
#include "web/dashboard.h"

namespace sweepq::web {

/// Compares the policies in what `sweepq simulate` wrote at these paths.
std::unique_ptr<Dashboard> simulation_dashboard(std::span<const Path> paths);

}  // namespace sweepq::web
