#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/gpu.h"
#include "base/ids.h"
#include "base/variables.h"
#include "base/workspace.h"
#include "spec/definition.h"
#include "spec/experiment.h"
#include "spec/invocation.h"
#include "supervisor/request.h"

namespace sweepq {

/// One `run`'s step with its submitter's surroundings: all that its trials have in common.
struct Work {
  Work(Workspace its_workspace, const Definition& definition, Variables submitters);

  const Step& step() const { return experiment.steps.front(); }

  Workspace workspace;
  Experiment experiment;
  Path folder;
  /// Where `folder` lies in the snapshot, if there is one.
  std::optional<Path> frozen_folder;
  /// The submitter's, and the private file that keeps them.
  Variables variables;
  Path environment_file;
  /// A trial with no GPU has to be kept off those that are here.
  bool may_see_gpus = false;
};

/// One attempt for a target to run.
struct Job {
  std::shared_ptr<const Work> work;
  AttemptId attempt;
  Params params;
  Resources resources;
  Placement placement;
};

/// The built-in placeholders that are the same wherever the job runs.
Bindings bindings_of(const Job& job);

/// Looks for the trial's newest checkpoint, and fills in every placeholder and variable.
AttemptRequest make_request(const Job& job, Bindings bindings);

}  // namespace sweepq
