#pragma once

#include "search/trials.h"
#include "spec/definition.h"
#include "spec/experiment.h"
#include "spec/invocation.h"

namespace sweepq {

/// Takes a definition all the way to its commands, if that is quick.
inline void check_trials(const Definition& definition) {
  constexpr std::uint64_t most_points = 100;
  invariant(decode_definition(encode_definition(definition)) == definition,
            "a definition can be stored");
  const Experiment experiment = read_experiment(definition);
  const Step& step = experiment.step;
  const bool takes_few_draws =
      step.space.exclude.empty() && step.search.trials.value_or(countless) <= 2;
  if ((step.space.size() > most_points && !takes_few_draws) || step.seeds > 3) {
    return;
  }
  for_each_trial(step, [&step](const PlannedTrial& trial) {
    invariant(decode_params(encode_params(trial.params)) == trial.params, "values can be stored");
    try {
      render_invocation(step, trial.params,
                        {.attempt = {trial.id, 1},
                         .trial_dir = "/t",
                         .folder = "/p",
                         .host_gpu_ids = {"0"},
                         .home = "/h"});
    } catch (const Error& error) {
      invariant(false, std::string("a planned trial can be launched, but ") + error.what());
    }
  });
}

}  // namespace sweepq
