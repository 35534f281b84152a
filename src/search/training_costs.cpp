#include "search/training_costs.h"

#include <algorithm>
#include <cmath>

namespace sweepq {
namespace {

/// The share of the seconds that are left which is counted on.
constexpr double margin = 0.92;

/// Nothing until it has reported.
std::optional<double> seconds_per_step(const TrainingRun& run, double launch_seconds) {
  const Training& training = *run.training;
  if (run.done <= 0 || training.seconds <= 0 || run.is(Training::State::failed)) {
    return std::nullopt;
  }
  // Its own launches may have been quicker than the usual one.
  const double seconds =
      std::max(training.seconds - (training.launches * launch_seconds), training.seconds / 100);
  return seconds / (run.done * run.length);
}

std::optional<double> usual_seconds_per_step(const TrainingRuns& runs, double launch_seconds) {
  double seconds = 0;
  double steps = 0;
  for (const TrainingRun& run : runs.all) {
    if (const std::optional<double> pace = seconds_per_step(run, launch_seconds)) {
      seconds += *pace * run.done * run.length;
      steps += run.done * run.length;
    }
  }
  return steps > 0 ? std::optional(seconds / steps) : std::nullopt;
}

/// The part of all spending that is due to training up to this share of the length.
double due_up_to(double share) {
  // New points are due more than any later stretch.
  constexpr double first_weight = 0.45;
  return share > 0 ? (first_weight + progress_at(share)) / (first_weight + 1) : 0;
}

}  // namespace

TrainingCosts::TrainingCosts(const Axes& axes, const TrainingRuns& runs, const Allowance& allowance)
    : runs_(runs), allowance_(allowance), left_(steps_left()) {
  // One who counts steps would not give any to save so short a wait.
  constexpr double unnoticed_seconds = 0.25;
  const std::optional<double> pace = usual_seconds_per_step(runs, allowance.launch_seconds);
  counts_seconds_ = pace && !allowance.steps;
  if (counts_seconds_) {
    launch_cost_ = allowance.launch_seconds;
    left_ = margin * allowance.seconds.value_or(HUGE_VAL);
  } else if (pace) {
    launch_cost_ = std::max(allowance.launch_seconds - unnoticed_seconds, 0.0) / *pace;
    left_ = std::min(left_, margin * allowance.seconds.value_or(HUGE_VAL) / *pace);
  }

  std::vector<CostModel::Example> examples;
  for (const TrainingRun& run : runs.all) {
    if (const std::optional<double> cost = measured_cost(run)) {
      examples.push_back({&run.coordinates, *cost});
    }
  }
  model_.emplace(axes, examples);
  for (const TrainingRun& run : runs.all) {
    const std::optional<double> cost = measured_cost(run);
    costs_.push_back(cost ? *cost : cost_at(run.coordinates));
    spent_ += costs_.back() * run.done;
  }
}

/// A hair more, so that rounding does not rule out what just fits.
double TrainingCosts::steps_left() const {
  return allowance_.steps.value_or(HUGE_VAL) * (1 + 1e-9);
}

std::optional<double> TrainingCosts::measured_cost(const TrainingRun& run) const {
  if (!counts_seconds_) {
    return run.length;
  }
  const std::optional<double> pace = seconds_per_step(run, allowance_.launch_seconds);
  return pace ? std::optional(*pace * run.length) : std::nullopt;
}

bool TrainingCosts::may_cover(double cost) const {
  return cost <= std::min(left_ / margin, steps_left());
}

double TrainingCosts::cost_of(const TrainingRun& run) const {
  return costs_[static_cast<std::size_t>(&run - runs_.all.data())];
}

double TrainingCosts::excess_between(double from, double to) const {
  double spent = 0;
  for (const TrainingRun& run : runs_.all) {
    spent += cost_of(run) * std::clamp(run.done - from, 0.0, to - from);
  }
  // Keeps the first few trainings from counting for too much.
  const double cushion = usual_cost() * (to - from + (2 * shortest_share));
  return std::log((spent + cushion) / ((spent_ * (due_up_to(to) - due_up_to(from))) + cushion));
}

}  // namespace sweepq
