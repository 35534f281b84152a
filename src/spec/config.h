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
#include "spec/slurm_rules.h"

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
  std::map<std::string, SlurmRules> slurm;
  /// The same targets as they were written.
  std::map<std::string, Node> slurm_settings;
};

/// Later files win, key by key. Absent ones are skipped.
Config load_config(const std::vector<Path>& files);

/// Where a list of sbatch jobs runs unless told otherwise. No config has to declare it.
inline constexpr std::string_view implicit_slurm_target = "slurm";

/// Gives the definition the settings of the target that it runs on. Throws if there is none such.
void apply_target_defaults(Definition& definition, const Config& config);

}  // namespace sweepq
