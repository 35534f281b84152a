#include "policy/min_jct.h"

#include <cmath>

#include "policy/families.h"
#include "policy/optimizer.h"

namespace sweepq::policy {
namespace {

/// Keeps the urgency of a job with no steps left finite.
constexpr double least_seconds_left = 1e-3;

/// Shorter jobs go first, but gently enough that a GPU still goes to a job that uses it well.
double urgency(double seconds_left) {
  return 1 / std::sqrt(std::sqrt(std::max(seconds_left, least_seconds_left)));
}

/// Gives the class an equal share of each type that it can use.
void give_isolated_share(const Market& market, std::size_t index, Plan& plan) {
  const double gpus = total_gpus(market.instance());
  const double time =
      isolated_time(gpus, market.instance().jobs.size(), market.classes()[index].job->scale);
  for (std::size_t type = 0; type < market.types(); ++type) {
    if (market.rates(index)[type] > 0) {
      plan.solo[(index * market.types()) + type] = time * market.capacity(type) / gpus;
    }
  }
}

}  // namespace

double patience_seconds(double seconds_left) {
  constexpr double one_day = 86'400;
  return one_day + (4 * seconds_left);
}

Allocation min_jct(const Policy& policy, const Instance& instance) {
  // Like jobs are not merged: two that take turns both end late.
  const Market market(policy, instance, {});
  WorthGoal goal{.factors = type_factors(market)};
  Plan guaranteed = market.empty_plan();
  for (std::size_t index = 0; index < market.size(); ++index) {
    const JobClass& job_class = market.classes()[index];
    const double seconds_left = job_class.job->remaining_steps / job_class.unit;
    // For the same reason, a tie goes to the older job.
    const double seniority = 1 - (1e-7 * static_cast<double>(index));
    goal.worths.push_back(urgency(seconds_left) * std::max(seniority, 0.99));
    if (job_class.job->seconds_since_arrival > patience_seconds(seconds_left)) {
      give_isolated_share(market, index, guaranteed);
    }
  }
  goal.floors = market.rates_reached(guaranteed);

  Optimizer optimizer(market);
  Plan plan = optimizer.maximise(goal, guaranteed);
  optimizer.hand_out_spare(plan);
  Allocation allocation = market.to_allocation(plan);
  allocation.objective = worth_of(market, goal, plan);
  return allocation;
}

}  // namespace sweepq::policy
