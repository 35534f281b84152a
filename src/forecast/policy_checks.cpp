#include "forecast/policy_checks.h"

#include "policy/policy.h"
#include "spec/messages.h"

namespace sweepq {

std::vector<std::string> check_policy(const PolicyRules& rules, const Experiment& experiment) {
  using policy::Family;
  const policy::Policy policy = policy::policy_named(rules.name, rules.where);
  const Step& step = experiment.step;
  std::vector<std::string> warnings;
  if (!step.mentions_gpus) {
    return warnings;
  }
  const bool weighs_priority = policy.is_fifo() || policy.family == Family::max_min_fairness ||
                               policy.family == Family::water_filling ||
                               (policy.family == Family::finish_time_fairness && policy.packs());
  if (experiment.priority != 1 && !weighs_priority) {
    warnings.push_back(warning(rules.where, rules.name + " does not weigh `priority`",
                               "the FIFO and max-min fairness policies do"));
  }
  if (step.scheduling.deadline && !policy.meets_deadlines) {
    warnings.push_back(warning(
        rules.where, rules.name + " does not weigh `deadline`, which only says how much to rent",
        "the policies that end in _SLOs do"));
  }
  if (step.resources.fixed.gpus > 1 && !policy.takes_multi_gpu_jobs()) {
    warnings.push_back(warning(rules.where, rules.name + " places only trials of one GPU",
                               "wider ones take turns with them, on any GPUs"));
  }
  const Resources& wanted = step.resources.fixed;
  const bool shares_gpus = (wanted.gpus > 0 && wanted.gpus < 1) || wanted.gpu_memory_mib > 0 ||
                           wanted.measures_gpu_memory;
  if (step.scheduling.preemptible && (shares_gpus || wanted.nodes > 1)) {
    warnings.push_back(warning(rules.where,
                               "a policy moves no trial that shares a GPU or has several nodes",
                               "`preemptible` applies only to whole GPUs on one host"));
  }
  return warnings;
}

std::vector<std::string> check_without_policy(const Experiment& experiment) {
  if (!experiment.step.scheduling.preemptible || experiment.step.may_pause()) {
    return {};
  }
  return {warning({}, "no policy is set, so nothing will move the trials that are `preemptible`",
                  "name one as `policy` in sweepq.yaml")};
}

}  // namespace sweepq
