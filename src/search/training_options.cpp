// The constants were tuned with bench/curves.py.

#include "search/training_options.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "search/acquisition.h"

namespace sweepq {
namespace {

/// The model may be wrong about how far early losses can be trusted. This keeps it from spending
/// nearly all on short looks, or on long runs.
constexpr double balance_weight = 2;

/// Once there are many runs, one more changes little.
bool is_time_to_learn(const TrainingRuns& runs, Random& random) {
  return runs.all.size() < 32 || random.below(5) == 0;
}

}  // namespace

OptionScorer::OptionScorer(const Axes& axes, const TrainingRuns& runs, const TrainingCosts& costs,
                           const Allowance& allowance, std::vector<double>& settings,
                           Random& random)
    : axes_(axes),
      runs_(runs),
      costs_(costs),
      allowance_(allowance),
      evidence_(runs.all),
      model_(axes, evidence_.curves, settings, is_time_to_learn(runs, random)) {
  for (const TrainingRun& run : runs.all) {
    if (run.is_tie || (run.is_under_way() && !run.has_loss())) {
      avoid(run.coordinates);
    }
  }
}

std::vector<TrainingOption> OptionScorer::score_runs() const {
  std::vector<std::size_t> unfinished;
  for (std::size_t i = 0; i < evidence_.runs.size(); ++i) {
    const TrainingRun& run = *evidence_.runs[i];
    if (std::isfinite(run.loss) && (run.is_under_way() || run.is(Training::State::paused))) {
      unfinished.push_back(i);
    }
  }
  std::vector<TrainingOption> options;
  for (const Belief& belief : model_.ends_of(unfinished)) {
    options.push_back(score(*evidence_.runs[unfinished[options.size()]], belief));
  }
  return options;
}

std::vector<TrainingOption> OptionScorer::score_new(const std::vector<Coordinates>& points) const {
  // New points hold more surprises than the model knows of.
  constexpr double surprise = 1.22;
  const double excess = std::max(costs_.excess_between(0, runs_.first_share), excess_of_points());
  const std::vector<double> crowds = model_.count_near(points, to_avoid_);
  std::vector<Belief> beliefs = model_.ends_at(points);
  std::vector<TrainingOption> options;
  for (std::size_t i = 0; i < points.size(); ++i) {
    beliefs[i].deviation *= surprise;
    TrainingOption& option = options.emplace_back(
        score(beliefs[i], costs_.cost_at(points[i]), 0, runs_.first_share, costs_.launch_cost()));
    option.coordinates = points[i];
    option.score -= (balance_weight * excess) + std::log1p(crowds[i]);
  }
  std::ranges::sort(options, std::greater{}, &TrainingOption::score);
  return options;
}

std::vector<TrainingOption> OptionScorer::score_random_points(Random& random) const {
  constexpr std::size_t most_leaders = 5;
  std::vector<Coordinates> leaders;
  for (std::size_t i = 0; i < std::min(evidence_.runs.size(), most_leaders); ++i) {
    leaders.push_back(evidence_.runs[i]->coordinates);
  }
  return score_new(draw_widely(axes_, leaders, random));
}

/// `cost` is that of a whole training, of which it would next do the shares `from` to `to`.
TrainingOption OptionScorer::score(const Belief& belief, double cost, double from, double to,
                                   double launch) const {
  // A gain that is hardly more than noise is not worth having.
  constexpr double least_gain = 0.2;
  constexpr double cost_weight = 0.4;
  const double next_cost = cost * std::max(to - from, shortest_share);
  const double z = (evidence_.best - belief.mean) / belief.deviation;
  return {.end = belief.mean,
          .chance = std::erfc(-z / std::numbers::sqrt2) / 2,
          .next_cost = launch + next_cost,
          .full_cost = launch + (cost * (1 - from)),
          .score = log_expected_improvement(belief, evidence_.best - least_gain) -
                   (cost_weight * std::log(cost / costs_.usual_cost())) -
                   std::log1p(launch / next_cost)};
}

TrainingOption OptionScorer::score(const TrainingRun& run, const Belief& belief) const {
  constexpr double against_a_tie = 2;
  constexpr double for_known_good = 2;
  // A point that is dropped is lost, and one that is paused may lose some work.
  const double for_going_on = allowance_.may_pause ? 0.1 : 1;
  const double launch = run.is(Training::State::paused) ? costs_.launch_cost() : 0;
  TrainingOption option = score(belief, costs_.cost_of(run), run.done, run.next, launch);
  option.run = &run;
  option.score -= balance_weight * costs_.excess_between(run.done, run.next);
  option.score -= run.is_tie ? against_a_tie : 0;
  option.score += run.is_known_good ? for_known_good : 0;
  option.score += run.is(Training::State::running) ? for_going_on : 0;
  return option;
}

/// The logarithm of how much faster the points run out than the budget does.
double OptionScorer::excess_of_points() const {
  if (!allowance_.points) {
    return -HUGE_VAL;
  }
  const auto used = static_cast<double>(runs_.all.size());
  const double all = used + static_cast<double>(*allowance_.points);
  const double whole = costs_.usual_cost();
  // Without a budget, a search takes about as much as successive halving would.
  const double budget = std::isfinite(costs_.left()) ? costs_.spent() + costs_.left()
                                                     : whole * std::max(4.0, all / 8);
  return std::log(used / all) - std::log((costs_.spent() + whole) / budget);
}

}  // namespace sweepq
