#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/condition.h"
#include "base/container.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/variables.h"
#include "spec/experiment.h"
#include "spec/prelude.h"
#include "spec/value.h"

namespace sweepq {

/// The values of the built-in placeholders for one attempt.
struct Bindings {
  AttemptId attempt;
  Path trial_dir;
  /// Built environments and stand-in modules lie in it.
  Path workspace;
  /// Absolute. Relative paths in the spec start here.
  Path folder;
  /// Where `folder` lies in the snapshot, if there is one. Only the working folder moves there.
  std::optional<Path> frozen_folder;
  /// The host's numbers for the granted GPUs.
  std::vector<std::string> host_gpu_ids;
  int port = 0;
  /// The newest match of the step's `checkpoint`.
  std::optional<Path> checkpoint;
  /// Its last checkpoint was broken, so it starts from nothing, without `resume_args`.
  bool has_lost_checkpoints = false;
  /// Its queue has started it again, so it resumes even though this is its first attempt.
  bool is_requeued = false;
  int nodes = 1;
  int node_rank = 0;
  std::string master_addr = "127.0.0.1";
  /// What `~` stands for at the start of a path. Without it, this process's HOME.
  std::optional<Path> home;
  /// What `${envvar:NAME}` stands for in `Invocation::argv`. Without them it stays as it is.
  const Variables* variables = nullptr;
  /// The attempt is about to start, so the shell scripts that it calls are read (spec/wrappers.h).
  bool reads_wrappers = false;
  /// The last value of the step's `progress` in earlier attempts.
  double progress = 0;
  /// Has the trials behind `{STEP.dir}`, whose folders lie beside `trial_dir`.
  Params origin;
  /// What an earlier step has yet to say is shown as this, or else as its placeholder.
  std::optional<std::string> stand_in;
};

struct StagedInput {
  Path from;
  Path to;
  bool cleanup = false;
};

/// One attempt with every placeholder filled in. Paths are absolute.
struct Invocation {
  /// The user's command, as `plan` shows it. A string command is `bash -c TEXT`.
  std::vector<std::string> command;
  /// What is executed: `command`, inside a shell if there is a `venv`, `conda` or `setup`.
  std::vector<std::string> argv;
  /// What that shell does first.
  Prelude prelude;
  Path workdir;
  /// The step's `env`, in order.
  std::vector<std::pair<std::string, std::string>> env;
  std::vector<StagedInput> stage;
  std::optional<Container> container;
  std::vector<Mount> mounts;
  std::optional<Condition> start_when;
  std::optional<Condition> done_when;
  /// `resources.time`.
  std::optional<Duration> time_limit;
  /// In the command or, if `reads_wrappers`, in a script that it calls.
  bool has_srun = false;
};

/// Whether an earlier attempt, or the trial's parent, may have left work in its folder.
bool follows_earlier_work(const Bindings& bindings);

/// The one with `resume_args`, if this attempt resumes.
const Command& command_for(const Recipe& recipe, const Bindings& bindings);

/// Touches no file but wrappers, and takes a few microseconds. For a script, the command is what
/// submits it.
Invocation render_invocation(const Step& step, const Params& params, const Bindings& bindings);

/// The step's `checkpoint` pattern for this trial, relative to its folder.
std::optional<std::string> checkpoint_glob(const Step& step, const Params& params,
                                           const Bindings& bindings);

/// An absolute shell pattern, in which values match only themselves.
std::string render_glob(const Template& text, const Path& start, const Step& step,
                        const Params& params, const Bindings& bindings);

Condition render_condition(const ConditionTemplate& condition, const Step& step,
                           const Params& params, const Bindings& bindings);

/// Throws if the functions above would refuse these values, so that nothing is launched.
void check_trial(const Step& step, const Params& params);

}  // namespace sweepq
