#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/gpu.h"
#include "base/json_fwd.h"
#include "results/timeline.h"
#include "store/rows.h"
#include "web/query.h"

namespace sweepq::web {

struct Track {
  std::string host;
  std::string name;
  /// The GPU's model, where it is known.
  std::string model;
  bool is_gpu = true;
};

struct Schedule {
  std::vector<Track> tracks;
  std::vector<Stay> stays;
  /// What is shown unless the query has `from` and `to`.
  Period extent;
  /// Where `from=latest` starts.
  double latest = 0;
  /// Of the stays that the extent is about. A shared GPU counts for each.
  double gpu_seconds = 0;
  /// The fields that a bar has when it stands for just this stay.
  std::function<Json(std::size_t stay)> describe;
};

Json timeline_as_json(const Schedule& schedule, const Query& query);

/// Every attempt, and each of this machine's GPUs even if none ran on it. With the query's
/// `experiment`, it extends over that one's attempts, and has no CPUs or queue that only others
/// used.
Json attempts_timeline(std::span<const AttemptEntry> attempts, const std::set<AttemptId>& pruned,
                       std::span<const Gpu> local_gpus, const Query& query);

}  // namespace sweepq::web
