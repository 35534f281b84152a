#pragma once

#include <optional>
#include <string>

#include "cli/verbs.h"

namespace sweepq {

struct ReplayOptions {
  std::optional<Path> trace;
  std::optional<std::string> time_scale;
  std::optional<std::string> window_start;
  std::optional<int> window_end;
  std::optional<int> expected_workers;
  std::optional<int> max_rounds;
  std::optional<Path> data_dir;
  std::optional<Path> timeline;

  bool operator==(const ReplayOptions&) const = default;
};

/// `run --trace`: submits each job as an experiment of its own at its arrival time, and reports on
/// them. The file and flags of `run` give what all jobs have in common.
ExitStatus replay_verb(const CommonOptions& common, const RunOptions& run,
                       const ReplayOptions& options);

}  // namespace sweepq
