#pragma once

#include <cstdint>
#include <optional>

#include "base/outcome.h"
#include "spec/script_job.h"
#include "targets/job.h"
#include "targets/slurm/commands.h"
#include "targets/slurm/script_log.h"

namespace sweepq {

/// Does for a user's own script, from outside and by its log alone, what a supervisor would do.
class ScriptWatch {
 public:
  ScriptWatch(const Job& job, ScriptJob script);

  void note(const Job& job, const JobRow& row);

  /// Whether it has just passed its `timeout` or its `stall`.
  bool has_passed_a_limit();

  /// Whether the log of a job that has ended can be read from here.
  bool sees_log(const Job& job, const JobRow& row) const;

  /// Whether a done condition that may look for a file was tested before this attempt.
  bool has_tested_files_before(const Job& job) const;

  /// It may take a minute, since it tests the done conditions.
  Outcome conclude(const Job& job, const JobRow& row, bool stopped) const;

 private:
  bool has_stalled();

  ScriptJob script_;
  Path log_;
  /// Once it has been seen to run.
  std::optional<ScriptLog> script_log_;
  std::optional<Duration> timeout_;
  std::optional<TimePoint> started_;
  std::optional<Stopwatch> running_;
  Stopwatch silent_;
  std::int64_t bytes_ = 0;
  /// Why we ended it.
  std::optional<Cause> cause_;
};

}  // namespace sweepq
