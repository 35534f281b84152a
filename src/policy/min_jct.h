#pragma once

namespace sweepq::policy {

/// `min_jct`'s bound on starvation. Once a job has been in the system for longer than this, it
/// runs at least as fast as under `isolated` until it ends. `seconds_left` is its remaining time
/// on its fastest type.
double patience_seconds(double seconds_left);

}  // namespace sweepq::policy
