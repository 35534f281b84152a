#pragma once

#include <string>
#include <vector>

#include "base/variables.h"
#include "base/workspace.h"
#include "spec/experiment.h"
#include "targets/slurm/checks.h"

// What `doctor` and `plan` say of a cloud. Neither changes anything there.

namespace sweepq::cloud {

/// Includes the instances that nobody looks after. `has_controller` is of this workspace.
std::vector<Finding> check_cloud(const std::string& target, const CloudRules& rules,
                                 const Workspace& workspace, bool has_controller,
                                 const Variables& variables);

/// The request for one instance, with stand-ins for its name and its boot script. It asks the cloud
/// nothing.
std::string preview_launch(const Step& step, const Workspace& workspace,
                           const Variables& variables);

}  // namespace sweepq::cloud
