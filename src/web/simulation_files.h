#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "web/timeline_view.h"

// Reads back what `sweepq simulate` wrote.

namespace sweepq::web {

struct RecordedRun {
  /// The fields of `simulate --json`. A timeline that belongs to no run has only the labels in
  /// its path, or else its file's name as the `policy`.
  Json record;
  std::optional<Path> timeline;
  std::optional<Path> jobs;
};

/// The runs in the files of `--json`, `--csv` and `--log-dir`, each with its files of `--timeline`
/// and `--per-job`. Folders are searched, and files are told by their content. Throws Error for a
/// path that has none of these.
std::vector<RecordedRun> read_runs(std::span<const Path> paths);

Schedule read_schedule(const RecordedRun& run);

/// In seconds, of the jobs that were completed.
std::vector<double> read_completion_times(const Path& jobs);

}  // namespace sweepq::web
