#include "engine/ticket.h"

#include <cmath>

#include "base/hash.h"

namespace sweepq {

LaneId lane_of(std::string_view target, const Resources& resources) {
  // Amounts are left out, since they can differ for every trial.
  Hasher hasher;
  hasher.add(target).add(std::to_string(std::lround(std::ceil(resources.gpus))));
  for (const std::string& type : resources.gpu_types) {
    hasher.add(type);
  }
  for (const auto& [pool, amount] : resources.pools) {
    hasher.add(amount > 0 ? pool : "");
  }
  // Small numbers keep the store's index small. Two kinds that share a lane are still both served.
  return LaneId{static_cast<std::int64_t>(hasher.digest() >> 41U)};
}

}  // namespace sweepq
