#pragma once

#include "base/files.h"
#include "base/workspace.h"

namespace sweepq {

/// The body of `sweepq controller`. It leaves its parent, takes the workspace, and serves clients
/// until none is left and no work is pending. If the workspace has an owner, it just returns.
///
/// `first_client` is the process that started it, which also hears if the start fails.
void run_controller(const Workspace& workspace, Fd first_client, bool take_over);

}  // namespace sweepq
