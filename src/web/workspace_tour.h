#pragma once

#include "web/dashboard.h"
#include "web/workspace_dashboard.h"

namespace sweepq::web {

/// Goes through a workspace's views as a reader would.
void tour_workspace(const Keeper& keep, const ReportScope& scope);

}  // namespace sweepq::web
