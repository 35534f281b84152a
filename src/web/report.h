#pragma once

#include <string>

#include "base/variables.h"
#include "base/workspace.h"
#include "web/dashboard.h"

namespace sweepq::web {

/// The page with a dashboard's answers in it. It holds no command and no variable. In other text,
/// paths start at the project or at `~`, and passwords in URLs are hidden, as is the value of any
/// variable or parameter that is named like a secret. `has_logs` extends that to each spec's `env`.
std::string make_report(Dashboard& dashboard, const Workspace& workspace,
                        const Variables& variables, bool has_logs);

}  // namespace sweepq::web
