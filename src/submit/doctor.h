#pragma once

#include <string>
#include <vector>

#include "base/workspace.h"
#include "spec/config.h"
#include "submit/listener.h"
#include "targets/machine_checks.h"

namespace sweepq {

/// What `doctor` finds of a target, which may come from another tool's file. The workspace is
/// checked with this machine. It changes nothing, and may take minutes.
std::vector<Finding> examine_target(const std::string& name, Config config,
                                    const Workspace& workspace, SubmitListener& listener);

}  // namespace sweepq
