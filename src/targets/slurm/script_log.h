#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "spec/script_job.h"
#include "targets/job.h"
#include "targets/slurm/commands.h"

namespace sweepq {

/// Where the output of a user's own script goes. Its `--output` may name it by what squeue does not
/// tell, such as the node, and an array has a log for each task.
class ScriptLog {
 public:
  ScriptLog(const Job& job, const ScriptJob& script, const JobRow& row);

  /// Makes the attempt's log a link to it, if it is elsewhere and can be told from other jobs'.
  void link() const;

  /// Nothing if it is the attempt's own, or not known.
  const std::optional<Path>& file() const { return file_; }

  /// Of all the files that may be it. Nothing if none can be seen. Unless it `must_be_fresh`, it
  /// may come from this host's cache.
  std::optional<std::int64_t> size(bool must_be_fresh) const;

  /// After `link`. Slurm makes a job's log as it starts the job, so one with no log has not run.
  bool may_exist() const;

 private:
  Path link_;
  Path workdir_;
  /// The script's `--output`, as it is written.
  std::string output_;
  /// At most one is set: the file, or else a shell pattern for it.
  std::optional<Path> file_;
  std::optional<std::string> pattern_;
  bool is_pattern_this_jobs_ = false;
};

/// The script's `--output`, if any job of its would get the same file. Empty otherwise, and for a
/// job with a life of its own, whose log is meant to go on.
Path fixed_log_of(const Job& job, const ScriptJob& script);

/// Renames what an earlier job has left there, so that it is not read as the next one's.
void move_old_log_aside(const Job& job, const ScriptJob& script);

}  // namespace sweepq
