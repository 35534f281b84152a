#pragma once

#include "cli/verbs.h"

namespace sweepq {

/// Lets another program use the socket API without knowing how workspaces and their controllers are
/// found. Starts a controller if there is none, prints `{workspace, socket, caller}` on one line,
/// and keeps that controller up until standard input ends.
ExitStatus connect_verb(const CommonOptions& common);

}  // namespace sweepq
