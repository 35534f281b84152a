#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/document.h"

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

inline constexpr auto host_rule_keys = std::to_array<std::string_view>(
    {"gpus", "leave_free", "use_last_free", "busy_above", "cpus", "memory"});

/// Reads those keys of a target.
HostRules read_host_rules(const Node& target);

}  // namespace sweepq
