#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/condition.h"
#include "base/files.h"
#include "spec/experiment.h"
#include "spec/invocation.h"

namespace sweepq {

/// One attempt as the user's own sbatch script, which runs with no supervisor. Paths are absolute.
struct ScriptJob {
  std::string text;
  /// Where the user wants the script written. Without it, it goes in the attempt's folder.
  std::optional<Path> file;
  /// Where the script's output goes, if that is known without reading its directives.
  std::optional<Path> log;
  /// A line for bash that submits `file` and prints `Submitted batch job N`, in place of our
  /// sbatch.
  std::optional<std::string> submit;
  /// Where it is submitted from.
  Path workdir;
  std::vector<std::pair<std::string, std::string>> env;

  /// The trial is done if any of these holds.
  std::vector<Condition> done_when;
  std::optional<Condition> start_when;
  /// How often `start_when` is tested, if the user has said.
  std::optional<Duration> check_interval;
  std::optional<Duration> stall;

  /// The job's state lies outside the workspace: it may be done, or in the queue, before we have
  /// ever launched it.
  bool has_own_life = false;
  /// For adopting: its name in Slurm, and a pattern whose group finds its id in `log`.
  std::string name;
  std::optional<std::string> job_id_pattern;
};

/// Whether the step has a `template` in place of a `command`.
bool runs_script(const Step& step);

/// Touches no file. Throws if a value cannot safely stand where the template puts it.
ScriptJob render_script_job(const Step& step, const Params& params, const Bindings& bindings);

/// `text` as one argument in an `#SBATCH` line. Throws for a line break.
std::string quote_for_directive(std::string_view text);

}  // namespace sweepq
