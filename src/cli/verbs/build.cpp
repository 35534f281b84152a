#include <fmt/format.h>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/print/result_views.h"
#include "cli/print/terminal.h"
#include "cli/verbs.h"
#include "spec/script_job.h"
#include "submit/code_changes.h"
#include "submit/submit.h"
#include "targets/kind.h"

namespace sweepq {
namespace {

void require_buildable(const Step& step, const RunOptions& options) {
  if (!step.traits.has_sbatch) {
    throw Error(step.target_position, "`build` writes sbatch scripts, so it needs a Slurm target",
                "name one with --target");
  }
  if (step.traits.is_remote) {
    throw Error(step.target_position,
                "the scripts would name this machine's paths, not those behind `via`",
                "run `sweepq build` on the login node, with a target that has no `via`");
  }
  if (step.jobs && options.output) {
    throw Error("--output does not apply, since this file says where its scripts go",
                "change that with --fix sbatch_script=...");
  }
  // So that a bad trial is reported before half the scripts have been written.
  for_each_trial(step, [](const PlannedTrial& /*checked*/) {});
}

}  // namespace

ExitStatus build_verb(const CommonOptions& common, const RunOptions& options) {
  std::vector<StepSubmission> steps = propose(options, find_project(common.workspace), terminal());
  preview_code_changes(steps, options);
  const StepSubmission& submission = steps.front();
  const Step& step = submission.context()->step();
  if (steps.size() > 1 || step.is_deferred()) {
    throw Error(
        {submission.definition().file},
        "these trials depend on results or inputs, so their scripts cannot be written ahead",
        "`sweepq plan` shows what is known, and `sweepq run` submits them");
  }
  require_buildable(step, options);

  const Path folder = fs::absolute(options.output.value_or("sbatch")).lexically_normal();
  JsonArrayPrinter array;
  for_each_entry(step, [&](const PlannedTrial& trial) {
    const ScriptJob script = submission.context()->target->script_for(
        {submission.context(), {trial.id, 1}, trial.params, resources_of(step, trial.params)});
    const Path file = script.file.value_or(folder / (to_string(trial.id) + ".sbatch"));
    if (common.json) {
      array.add(to_text(shown_path(file)));
    } else {
      print_line(fmt::format("Building '{}'...", printable(shown_path(file))));
    }
    make_folders(file.parent_path());
    if (script.log) {
      make_folders(script.log->parent_path());
    }
    replace_file(file, script.text, private_file);  // It holds the spec's `env`.
  });
  if (common.json) {
    array.finish();
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
