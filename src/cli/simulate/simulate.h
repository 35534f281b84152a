#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/verbs.h"

namespace sweepq {

struct SimulateFlag {
  /// As in `-t,--trace`.
  std::string names;
  /// Empty for a switch.
  std::string operand;
  std::string help;

  /// The last of its names.
  std::string_view name() const { return std::string_view(names).substr(names.rfind(',') + 1); }
};

std::span<const SimulateFlag> simulate_flags();

inline constexpr std::string_view simulate_examples =
    R"(  sweepq simulate --trace jobs.csv --throughputs speeds.json --cluster a100=4,t4=8 --policy min_jct
  sweepq simulate --throughputs speeds.json --cluster a100=4,t4=8 --policy fifo_perf,min_jct \
      --jobs 300 --jobs-per-hour 0.1:0.6:6 --seeds 0..2 --plot jct.svg)";

/// For every flag, by its last name: what followed it each time that it was given.
using SimulateOptions = std::map<std::string, std::vector<std::string>, std::less<>>;

ExitStatus simulate_verb(const CommonOptions& common, const SimulateOptions& options);

}  // namespace sweepq
