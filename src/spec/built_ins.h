#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/enum_names.h"

namespace sweepq {

/// The placeholders that are not parameters. A parameter of the same name hides one.
enum class BuiltIn : std::uint8_t {
  args,
  trial,
  trial_dir,
  attempt,
  seed,
  gpus,
  gpu_ids,
  host_gpu_ids,
  port,
  master_addr,
  nodes,
  node_rank,
  checkpoint,
  progress,
  remaining,
  parcels,
  config,
};

inline constexpr auto built_in_names =
    name_values<BuiltIn>("args", "trial", "trial_dir", "attempt", "seed", "gpus", "gpu_ids",
                         "host_gpu_ids", "port", "master_addr", "nodes", "node_rank", "checkpoint",
                         "progress", "remaining", "parcels", "config");

inline bool is_built_in(std::string_view name) {
  return std::ranges::find(built_in_names.names, name) != built_in_names.names.end();
}

}  // namespace sweepq
