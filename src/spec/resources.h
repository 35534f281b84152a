#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"

namespace sweepq {

using Pools = std::map<std::string, std::int64_t>;

/// What one trial holds while it runs.
struct Resources {
  /// A whole number, or a fraction below 1 to share one GPU. At least 1 with `gpu_memory` alone.
  double gpus = 0;
  /// On each GPU. Above zero, the trial shares its GPUs by size.
  std::int64_t gpu_memory_mib = 0;
  /// Any of these will do. Empty means any GPU.
  std::vector<std::string> gpu_types;
  int cpus = 1;
  std::int64_t memory_mib = 0;
  Pools pools;
  /// The amounts above are for each node.
  int nodes = 1;
  /// Of one allocation.
  std::optional<Duration> time;
  /// `cpus` was given. A queue is sent only what was asked for.
  bool names_cpus = false;
  /// `gpu_memory: auto`. It takes its GPUs whole until the controller fills in `gpu_memory_mib`.
  bool measures_gpu_memory = false;

  bool operator==(const Resources&) const = default;
};

}  // namespace sweepq
