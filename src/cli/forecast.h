#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/verbs.h"

namespace sweepq {

struct ForecastOptions {
  /// Each is a list, as for `--target`.
  std::vector<std::string> other_targets;
  std::vector<std::string> other_policies;
  bool probe = false;
  std::optional<std::string> probe_time;
  /// One of `run`'s flags, if any was given.
  std::string flag_of_run;
};

/// `run`'s file may also be the name of an experiment. With neither, all that is pending is meant.
ExitStatus forecast_verb(const CommonOptions& common, const RunOptions& run,
                         const ForecastOptions& options);

}  // namespace sweepq
