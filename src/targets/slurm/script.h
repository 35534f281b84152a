#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/child.h"
#include "spec/script_job.h"
#include "targets/kind.h"
#include "targets/slurm/batch.h"
#include "targets/slurm/commands.h"

// Jobs as plain sbatch scripts, which run with no supervisor.

namespace sweepq {

/// A script that runs a `command` trial with nothing of sweepq's, for `sweepq build`.
std::string standalone_script(const Job& job);

/// The words of a script's `#SBATCH` lines, which count only before its first command.
std::vector<std::string> directives_of(const std::string& text);

/// The job's own script, with its newest checkpoint.
ScriptJob script_job_of(const Job& job);

/// The folder and variables that it is submitted with, and that its conditions are tested with.
ChildCommand setting_of(const Job& job, const ScriptJob& script);

/// The clusters that the target, the script or its own sbatch line sends it to.
std::vector<std::string> clusters_of(const Job& job, const ScriptJob& script);

/// Where sbatch is given the script.
Path script_path(const ScriptJob& script, const BatchFolder& folder);

/// Writes the script and makes the folders that it needs. Returns the command that submits it.
ChildCommand prepare_script(const Job& job, const ScriptJob& script, const ClusterFacts& facts,
                            const BatchFolder& folder);

/// The live job that is this script's, among those that `is_taken` does not rule out.
std::optional<JobRow> find_own_job(const ScriptJob& script, const std::vector<JobRow>& jobs,
                                   const std::function<bool(const JobId&)>& is_taken);

bool is_done(const Job& job, const ScriptJob& script, const Path& log);

Readiness readiness_of_script(const Job& job);

}  // namespace sweepq
