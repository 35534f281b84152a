#include "spec/script_job.h"

#include <functional>

#include "spec/job_list.h"
#include "spec/trial_scope.h"

namespace sweepq {
namespace {

ScriptJob listed_script(const Step& step, const Bindings& bindings) {
  ScriptJob job = step.jobs->script(step.jobs->index_of(bindings.attempt.trial));
  job.file = (bindings.folder / *job.file).lexically_normal();
  job.log = (bindings.folder / *job.log).lexically_normal();
  return job;
}

ScriptJob filled_template(const Step& step, const Params& params, Bindings bindings) {
  bindings.nodes = resources_of(step, params).nodes;
  const TrialScope scope(step, params, bindings);
  return {.text = step.recipe.script->heading.fill(std::cref(scope)) +
                  command_for(step.recipe, bindings).script->fill(std::cref(scope)),
          .stall = step.limits.stall};
}

}  // namespace

bool runs_script(const Step& step) {
  return step.jobs || step.recipe.script;
}

ScriptJob render_script_job(const Step& step, const Params& params, const Bindings& bindings) {
  invariant(runs_script(step), "only a step with a script is asked for one");
  ScriptJob job =
      step.jobs ? listed_script(step, bindings) : filled_template(step, params, bindings);
  Invocation invocation = render_invocation(step, params, bindings);
  job.workdir = std::move(invocation.workdir);
  job.env = std::move(invocation.env);
  if (invocation.start_when) {
    job.start_when = std::move(invocation.start_when);
  }
  if (invocation.done_when) {
    job.done_when.push_back(std::move(*invocation.done_when));
  }
  return job;
}

}  // namespace sweepq
