#pragma once

#include <string>

#include "base/files.h"
#include "base/variables.h"
#include "web/dashboard.h"

namespace sweepq::web {

/// The page with a dashboard's answers in it. It holds no command and no variable. In other text,
/// paths start at `project` or at `~`, and the value of any variable or parameter that is named
/// like a secret is hidden.
std::string make_report(Dashboard& dashboard, const Path& project, const Variables& variables);

}  // namespace sweepq::web
