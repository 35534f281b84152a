#include "engine/budget.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <fmt/format.h>

namespace sweepq {
namespace {

constexpr double seconds_in_an_hour = 3600;

}  // namespace

BudgetLeft budget_left(const DesiredTrialsDraft& draft) {
  if (!draft.step.search.budget) {
    return {};
  }
  const Budget& budget = *draft.step.search.budget;
  std::unordered_set<const Member*> listed;
  for (const DesiredTrial& entry : draft.desired.entries) {
    listed.insert(draft.member_for(entry));
  }
  BudgetLeft left{budget.steps};
  if (budget.gpu_hours) {
    left.gpu_seconds = *budget.gpu_hours * seconds_in_an_hour;
  }
  for (const Member& member : draft.view.members) {
    if (member.training.launches == 0 || (!listed.contains(&member) && !draft.is_current(member))) {
      continue;
    }
    if (left.steps) {
      *left.steps -= member.training.steps_spent;
    }
    if (left.gpu_seconds) {
      *left.gpu_seconds -= member.training.seconds * gpus_charged(draft.step, member.params);
    }
  }
  return left;
}

std::optional<std::string> check_budget(DesiredTrialsDraft& draft) {
  const BudgetLeft left = budget_left(draft);
  const Budget budget = draft.step.search.budget.value_or(Budget{});
  if (left.steps.value_or(1) <= 0 || left.gpu_seconds.value_or(1) <= 0) {
    draft.desired.steps_left = 0;  // A trial that is left to finish may turn out to go on.
    return left.steps.value_or(1) <= 0
               ? fmt::format("the search used up its budget of {:.15g} steps", budget.steps.value())
               : fmt::format("the search used up its budget of {:.15g} GPU hours",
                             budget.gpu_hours.value());
  }
  draft.desired.steps_left = left.steps;
  double gpus_in_use = 0;
  for (const Member& member : draft.view.members) {
    if (left.gpu_seconds && member.outcome == TrialState::running) {
      gpus_in_use += gpus_charged(draft.step, member.params);
    }
  }
  if (left.gpu_seconds && gpus_in_use > 0) {
    const double seconds = std::min(*left.gpu_seconds / gpus_in_use, seconds_in_an_hour);
    draft.desired.time_left = Duration(std::llround(seconds * 1000));
  }
  return std::nullopt;
}

double gpus_charged(const Step& step, const Params& params) {
  const Resources resources = resources_of(step, params);
  return resources.gpus > 0 ? resources.gpus * resources.nodes : 1;
}

}  // namespace sweepq
