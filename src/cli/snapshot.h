#pragma once

#include "base/files.h"
#include "targets/work.h"

namespace sweepq {

/// Freezes the git checkout that the work's folder is in, or else that folder. What git or
/// `snapshot.ignore` leaves out is linked into the copy, so data stays reachable. The `code` mounts
/// are frozen inside it. The same files give the same copy.
///
/// Returns where the work's folder lies in the copy, from the workspace.
Path take_snapshot(const Work& work);

}  // namespace sweepq
