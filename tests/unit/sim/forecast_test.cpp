#include "sim/forecast.h"

#include <gtest/gtest.h>

#include "sim/rentals.h"
#include "sim/scenario.h"
#include "sim/trial_times.h"

namespace sweepq::sim {
namespace {

constexpr double hour = 3600;

policy::TrialKind kind_called(const std::string& model) {
  return {.family = "train", .gpus = 1, .params = {{"model", model}}};
}

HostDescription machine(const std::string& target, const std::vector<std::string>& gpus) {
  HostDescription host{
      .name = target, .target = target, .reading = {.cpus = 64}, .is_shared = false};
  for (const std::string& name : gpus) {
    const std::string index = std::to_string(host.reading.gpus.size());
    host.reading.gpus.push_back({.uuid = index, .index = index, .name = name});
  }
  return host;
}

/// A step takes a second on a slow GPU. On a fast one, a `large` model takes four.
class Forecasting : public ::testing::Test {
 protected:
  Forecasting() {
    measure("large", "slow", 1);
    measure("large", "fast", 4);
    measure("small", "slow", 1);
    measure("small", "fast", 1);
    scenario_.sim_targets["local"].hosts = {machine("local", {"slow"})};
  }

  void measure(const std::string& model, const std::string& gpu, double rate,
               double deviation = 0) {
    table_.update(kind_called(model), {}).on[gpu].alone = {rate, deviation * deviation, 1};
    scenario_.speeds = policy::SpeedEstimates(table_);
  }

  StepLoad& add_step(const std::string& name, std::int64_t trials, double steps,
                     const std::string& model = "large") {
    const ExperimentId id{std::ssize(scenario_.steps)};
    Ticket ticket{.experiment = id, .resources = {.gpus = 1}};
    for (const auto& [target, sim_target] : scenario_.sim_targets) {
      const Constraints constraints{.target = target,
                                    .is_rented = sim_target.rental.has_value(),
                                    .has_deadline = has_deadline_};
      ticket.targets.push_back({std::make_shared<Constraints>(constraints), ticket.resources});
    }
    ticket.constraints = ticket.targets.front().constraints;
    return scenario_.steps.emplace_back(
        StepLoad{.experiment = name,
                 .settings = {id},
                 .batches = {{ticket, kind_called(model), steps, trials}}});
  }

  /// 40 hours' work on the local GPU, and up to 8 hosts like it at a dollar an hour.
  Forecast with_rentals(std::optional<Duration> deadline, std::optional<double> budget = {}) {
    scenario_.sim_targets["spot"].rental = {machine("spot", {"slow"}), 8, 1, budget};
    has_deadline_ = deadline.has_value();
    StepLoad& step = add_step("sweep", 400, hour / 10);
    if (deadline) {
      step.deadline = scenario_.now + *deadline;
    }
    choose_rentals(scenario_);
    return of("sweep");
  }

  int rented() const { return scenario_.steps.front().rentals.at("spot"); }
  Forecast of(const std::string& experiment) const {
    return forecast(scenario_).at(experiment).value();
  }
  Scenario& scenario() { return scenario_; }

 private:
  policy::SpeedTable table_;
  Scenario scenario_{.now = TimePoint(24h)};
  bool has_deadline_ = false;
};

TEST_F(Forecasting, ASearchsTrialsAreTakenToReportItsObjective) {
  Ticket& ticket = add_step("sweep", 3, hour).batches.front().ticket;
  ticket.constraints = ticket.targets.front().constraints =
      std::make_shared<Constraints>(Constraints{.target = "local", .needed_metric = "loss"});

  EXPECT_DOUBLE_EQ(of("sweep").seconds, 3 * hour);
}

TEST_F(Forecasting, EachGpuWorksAtItsOwnSpeed) {
  scenario().sim_targets["local"].hosts = {machine("local", {"fast", "slow"})};
  add_step("sweep", 10, hour);

  EXPECT_DOUBLE_EQ(of("sweep").seconds, 2 * hour);
  EXPECT_DOUBLE_EQ(of("sweep").gpu_hours, 4);
}

TEST_F(Forecasting, AMillionTrialsTakeFewGroupsAndLoseNoAccuracy) {
  scenario().sim_targets["local"].hosts = {machine("local", {"fast", "slow", "slow"})};
  const StepLoad& step = add_step("sweep", 1'000'000, 60);

  EXPECT_LT(cut_into_groups(step, scenario()).size(), 300);
  EXPECT_NEAR(of("sweep").seconds, 1e6 * 60 / 6, 60);
}

TEST_F(Forecasting, TheRangeFollowsTheSpreadOfTheMeasurements) {
  measure("noisy", "slow", 1.5, /*deviation=*/0.5);
  add_step("sweep", 3, 150, "noisy");

  const Forecast sweep = of("sweep");
  EXPECT_NEAR(sweep.seconds, 300, 1);
  EXPECT_NEAR(sweep.low, 225, 1);
  EXPECT_NEAR(sweep.high, 400, 1);
}

TEST_F(Forecasting, ALastTrialThatMayLandOnEitherGpuCountsAsOnBoth) {
  measure("noisy", "fast", 4, /*deviation=*/0.04);
  measure("noisy", "slow", 1, /*deviation=*/0.01);
  scenario().sim_targets["local"].hosts = {machine("local", {"fast", "slow"})};
  add_step("sweep", 6, hour, "noisy");  // Both GPUs come free for the sixth after an hour.

  const Forecast sweep = of("sweep");
  EXPECT_NEAR(sweep.low, 1.25 * hour, 0.03 * hour);
  EXPECT_NEAR(sweep.high, 2 * hour, 0.03 * hour);
  EXPECT_NEAR(sweep.seconds, 1.625 * hour, 0.03 * hour);
}

TEST_F(Forecasting, ARunningTrialKeepsItsGpuForWhatIsLeftOfIt) {
  StepLoad& step = add_step("sweep", 1, 100);
  step.batches.push_back(step.batches.front());
  step.batches.front().underway = {{"local", {{"0", "0"}}}, /*unreported_seconds=*/70};

  EXPECT_DOUBLE_EQ(of("sweep").seconds, 130);
}

TEST_F(Forecasting, ALaterStepWaitsAndAQueueRunsAsManyAsItDid) {
  scenario().sim_targets["slurm"] = {.jobs_at_once = 3, .turnaround = 10s};
  scenario().sim_targets["local"].hosts.clear();
  add_step("pipeline", 4, 90, "small");
  add_step("pipeline", 1, 40, "small").needs = {ExperimentId{0}};
  measure("small", policy::device_name("", "slurm"), 1);

  EXPECT_DOUBLE_EQ(of("pipeline").seconds, 250);
}

TEST_F(Forecasting, AStepWithNoTrialsStillHoldsBackTheNext) {
  scenario().sim_targets["slurm"] = {.jobs_at_once = 3, .turnaround = 10s};
  scenario().sim_targets["local"].hosts.clear();
  add_step("pipeline", 1, 90, "small");
  StepLoad& empty = add_step("pipeline", 1, 1, "small");
  empty.batches.clear();
  empty.needs = {ExperimentId{0}};
  add_step("pipeline", 1, 40, "small").needs = {ExperimentId{1}};
  measure("small", policy::device_name("", "slurm"), 1);

  EXPECT_DOUBLE_EQ(of("pipeline").seconds, 150);
}

TEST_F(Forecasting, TrialsThatFitNowhereHaveNoForecast) {
  scenario().sim_targets["local"].hosts = {machine("local", {})};
  add_step("sweep", 1, 100);

  EXPECT_FALSE(forecast(scenario()).at("sweep"));
}

TEST_F(Forecasting, APolicyThatKnowsSpeedsEndsSooner) {
  scenario().sim_targets["local"].hosts = {machine("local", {"fast", "slow"})};
  add_step("sweep", 1, hour, "small").is_preemptible = true;
  add_step("sweep", 1, 4 * hour, "large").is_preemptible = true;
  const double in_order = of("sweep").seconds;

  scenario().policy = policy::policy_named("min_total_duration_perf", {});

  EXPECT_DOUBLE_EQ(in_order, 4 * hour);
  EXPECT_NEAR(of("sweep").seconds, hour, 0.1 * hour);
}

TEST_F(Forecasting, WithNoDeadlineNothingIsRented) {
  const Forecast sweep = with_rentals(std::nullopt);

  EXPECT_DOUBLE_EQ(sweep.seconds, 40 * hour);
  EXPECT_EQ(sweep.cost, 0);
}

TEST_F(Forecasting, ADeadlineThatTheFreePlacesMeetRentsNothing) {
  EXPECT_EQ(with_rentals(50h).cost, 0);
  EXPECT_EQ(rented(), 0);
}

TEST_F(Forecasting, TheFewestHostsThatMeetTheDeadlineAreRented) {
  const Forecast sweep = with_rentals(12h);

  EXPECT_EQ(rented(), 3);
  EXPECT_NEAR(sweep.seconds, 10 * hour, 0.1 * hour);
  EXPECT_NEAR(sweep.cost, 30, 0.5);
}

TEST_F(Forecasting, ADeadlineOutOfReachRentsAllThatHelps) {
  EXPECT_NEAR(with_rentals(1h).seconds, 40 * hour / 9, 0.1 * hour);
  EXPECT_EQ(rented(), 8);
}

TEST_F(Forecasting, ASmallBudgetIsSpentOnNoMoreHostsThanItTakes) {
  const Forecast sweep = with_rentals(12h, /*budget=*/10);

  EXPECT_EQ(rented(), 1);
  EXPECT_NEAR(sweep.seconds, 30 * hour, 0.05 * 30 * hour);
  EXPECT_NEAR(sweep.cost, 10, 0.01);
}

}  // namespace
}  // namespace sweepq::sim
