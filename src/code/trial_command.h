#pragma once

#include <set>
#include <string>

#include "code/project_files.h"

namespace sweepq {

/// Where the search for a trial's code starts: its command and `setup`, and the places they run in.
struct TrialCommand {
  Mentions mentions;
  /// With the step's `env`, whose names are also in `set_by_spec`.
  Variables variables;
  std::set<std::string> set_by_spec;
  Path workdir;
  std::set<Path> working_folders;
  std::set<Path> import_folders;
};

/// Throws if the command cannot be filled in.
TrialCommand read_trial_command(const Step& step, const Params& params, const Bindings& bindings,
                                const Variables& submitters, ProjectFiles& files);

/// The parameters in words such as `configs/{model}.yaml`, `-m {model}` and `cd {task}`.
std::set<std::string> find_params_in_paths(const Recipe& recipe);

}  // namespace sweepq
