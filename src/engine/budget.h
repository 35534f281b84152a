#pragma once

#include <optional>
#include <string>

#include "engine/desired_trials_draft.h"

namespace sweepq {

/// What is left of `search.budget`. Either may be negative.
struct BudgetLeft {
  std::optional<double> steps;
  std::optional<double> gpu_seconds;
};

/// Every trial that the search has run counts, even one whose point has since left its space.
BudgetLeft budget_left(const DesiredTrialsDraft& draft);

/// Says so if the budget has been used up. Otherwise it notes in the draft how soon it may be.
std::optional<std::string> check_budget(DesiredTrialsDraft& draft);

/// How many GPUs a trial is charged for. One that has none counts as one.
double gpus_charged(const Step& step, const Params& params);

}  // namespace sweepq
