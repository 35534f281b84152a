#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "spec/definition.h"
#include "spec/resources.h"

namespace sweepq {

/// Foreign use of a GPU's memory above which we keep off it: a size, or else a share of the whole.
struct BusyThreshold {
  std::optional<std::int64_t> mib;
  double share = 0.10;
};

/// How much of a host is ours to hand out.
struct HostRules {
  /// Indices or UUIDs, in order of preference. Without it, all.
  std::optional<std::vector<std::string>> gpus;
  int leave_free = 0;
  bool use_last_free = false;
  BusyThreshold busy_above;
  std::optional<int> cpus;
  std::optional<std::int64_t> memory_mib;
};

/// The project's `sweepq.yaml` laid over the personal config.
struct Config {
  Pools pools;
  HostRules local;
  SourcePosition local_gpus_position;
  /// The local target's `setup`, `env`, `venv` and `conda`.
  Node local_defaults;
};

/// Later files win, key by key. Absent ones are skipped.
Config load_config(const std::vector<Path>& files);

/// Gives the definition the `setup`, `env`, `venv` and `conda` of the target that it runs on.
void apply_target_defaults(Definition& definition, const Config& config);

}  // namespace sweepq
