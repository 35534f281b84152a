#include "search/auto_search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "search/adviser.h"
#include "spec/identity.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using Stage = Training::State;

constexpr std::string_view plane = "params: {x: {uniform: [0, 1]}, y: {uniform: [0, 1]}}";

double value_in(const Params& point, std::string_view name) {
  return to_number(*find_value(point, name)).value();
}

double distance_to_goal(const Params& point) {
  return std::hypot(value_in(point, "x") - 0.2, value_in(point, "y") - 0.8);
}

/// Plays the controller, with trials that take one step each in turn.
struct AutoRun {
  std::string space{plane};
  std::string search_keys;
  Allowance allowance{.places = 1, .steps = 120, .may_pause = true};
  int length = 20;
  bool states_length = true;
  std::function<double(const Params&, double)> loss = [](const Params& point, double step) {
    return distance_to_goal(point) + (1 / step);
  };
  std::function<double(const Params&)> step_seconds = [](const Params&) { return 1.0; };

  std::vector<Training> history;
  std::vector<TrainingChange> changes;
  int steps = 0;
  double seconds = 0;

  AutoRun& run() {
    const Step step =
        step_of("command: t {args}\nminimize: loss\nsearch: {method: auto, trials: 1" +
                search_keys + "}\n" + space);
    AutoSearch search;
    while (true) {
      const TrainingPlan plan = search.plan(step, history, what_is_left());
      carry_out(plan);
      if (count(Stage::running) == 0 && plan.changes.empty()) {
        return *this;
      }
      for (Training& training : history) {
        if (training.state == Stage::running) {
          train(training);
        }
      }
    }
  }

  Allowance what_is_left() const {
    Allowance left = allowance;
    left.places -= static_cast<int>(count(Stage::running));
    left.steps = left.steps ? std::optional(*left.steps - steps) : std::nullopt;
    left.seconds = left.seconds ? std::optional(*left.seconds - seconds) : std::nullopt;
    left.points = left.points ? std::optional(*left.points - history.size()) : std::nullopt;
    return left;
  }

  void carry_out(const TrainingPlan& plan) {
    for (Training& training : history) {
      const double reached = training.curve.empty() ? 0 : training.curve.back().step;
      if (AutoSearch::is_due(training.judged_step, reached, training.length)) {
        training.judged_step = reached;
      }
    }
    for (const TrainingChange& change : plan.changes) {
      Training& training = history.at(change.training);
      const bool resumes = change.kind == TrainingChange::Kind::resume;
      EXPECT_EQ(training.state, resumes ? Stage::paused : Stage::running);
      training.state = change.kind == TrainingChange::Kind::pause ? Stage::paused : Stage::dropped;
      if (resumes) {
        launch(training);
      }
      changes.push_back(change);
    }
    for (const Params& point : plan.new_points) {
      history.push_back({.point = point, .loss = NAN});
      history.back().length = states_length ? std::optional<double>(length) : std::nullopt;
      launch(history.back());
    }
    EXPECT_LE(count(Stage::running), allowance.places);
  }

  void launch(Training& training) {
    training.state = Stage::running;
    ++training.launches;
    training.seconds += allowance.launch_seconds;
    seconds += allowance.launch_seconds;
  }

  void train(Training& training) {
    const double step = training.curve.empty() ? 1 : training.curve.back().step + 1;
    ++steps;
    training.seconds += step_seconds(training.point);
    seconds += step_seconds(training.point);
    training.loss = loss(training.point, step);
    if (std::isfinite(training.loss)) {
      training.curve.push_back({step, training.loss});
    } else {
      training.loss = INFINITY;
    }
    training.state = step == length ? Stage::finished : Stage::running;
  }

  std::ptrdiff_t count(Stage stage) const {
    return std::ranges::count(history, stage, &Training::state);
  }

  const Training& best() const { return *std::ranges::min_element(history, {}, &Training::loss); }
};

TEST(AutoSearch, FindsAGoodPointAndFinishesItWithinTheBudget) {
  double distances = 0;
  for (const int places : {1, 4}) {
    for (const bool may_pause : {true, false}) {
      AutoRun search{.allowance = {.places = places, .steps = 160, .may_pause = may_pause}};
      search.run();

      EXPECT_LE(search.steps, 160);
      EXPECT_GT(search.steps, 135);
      EXPECT_EQ(search.best().state, Stage::finished);
      distances += distance_to_goal(search.best().point);
      EXPECT_EQ(search.count(may_pause ? Stage::dropped : Stage::paused), 0);
    }
  }
  // The best of eight random points, each trained to its end, is about 0.2 away.
  EXPECT_LT(distances / 4, 0.1);
}

TEST(AutoSearch, ABudgetOfOneTrainingGoesToOnePoint) {
  AutoRun search{.allowance = {.places = 1, .steps = 20, .may_pause = true}};
  search.run();
  EXPECT_EQ(search.steps, 20);
  EXPECT_EQ(search.count(Stage::finished), 1);
}

TEST(AutoSearch, LearnsTheLengthFromTheFirstTrainingToEnd) {
  AutoRun search{.allowance = {.places = 1, .steps = 200, .may_pause = true},
                 .states_length = false};
  search.run();
  EXPECT_LE(search.steps, 200);
  EXPECT_GT(search.history.size(), 20);
  EXPECT_EQ(search.best().state, Stage::finished);
}

TEST(AutoSearch, TriesAllItsPointsAndThenEndsWithoutABudget) {
  for (const std::uint64_t points : {1U, 2U, 8U, 40U}) {
    for (const bool may_pause : {true, false}) {
      AutoRun search{.allowance = {.places = 1, .points = points, .may_pause = may_pause}};
      search.run();
      EXPECT_EQ(search.history.size(), points);
      EXPECT_EQ(search.best().state, Stage::finished);
      EXPECT_LE(search.steps, 100 + (5 * points));
    }
  }
}

TEST(AutoSearch, PaysASlowStartUpOnlyAFewTimes) {
  AutoRun search{.allowance = {.places = 1, .steps = 200, .launch_seconds = 60, .may_pause = true}};
  AutoRun quick{.allowance = {.places = 1, .steps = 200, .may_pause = true}};
  EXPECT_LT(search.run().changes.size() * 3, quick.run().changes.size());
  EXPECT_EQ(search.best().state, Stage::finished);
}

TEST(AutoSearch, LooksMoreAtCheapPoints) {
  AutoRun search{
      .allowance = {.places = 1, .seconds = 700, .may_pause = true},
      .loss = [](const Params& point,
                 double step) { return std::abs(value_in(point, "x") - 0.2) + (1 / step); },
      .step_seconds = [](const Params& point) { return std::pow(30, value_in(point, "y")); }};
  search.run();

  const auto cheap = std::ranges::count_if(
      search.history, [](const Training& one) { return value_in(one.point, "y") < 0.33; });
  EXPECT_GT(cheap * 3, std::ssize(search.history) * 2);
  EXPECT_LE(search.seconds, 700);
  EXPECT_EQ(search.best().state, Stage::finished);
}

TEST(AutoSearch, DropsWhatDivergesAndLearnsToKeepAwayFromIt) {
  AutoRun search{.loss = [](const Params& point, double step) {
    return value_in(point, "x") > 0.5 ? NAN : distance_to_goal(point) + (1 / step);
  }};
  search.run();

  EXPECT_GT(search.count(Stage::dropped), 0);
  EXPECT_LT(search.count(Stage::dropped) * 3, std::ssize(search.history));
  EXPECT_LT(distance_to_goal(search.best().point), 0.15);
}

TEST(AutoSearch, APlateauDoesNotEatTheBudget) {
  AutoRun search{.allowance = {.places = 1, .steps = 300, .may_pause = true},
                 .loss = [](const Params& point, double step) {
                   return distance_to_goal(point) < 0.12 ? 1 / step : 2.3;
                 }};
  EXPECT_EQ(search.run().best().loss, 1.0 / 20);
}

TEST(AutoSearch, FindsTheBestCaseOfAConditionalSpace) {
  AutoRun search{.space =
                     "params: {act: [a, b, c], opt: {cases: {sgd: {x: {uniform: [0, 1]}}, "
                     "adam: {y: {uniform: [0, 1]}}, none: {}}}}",
                 .allowance = {.places = 2, .steps = 200, .may_pause = true},
                 .loss = [](const Params& point, double step) {
                   const bool is_adam = find_value(point, "y") != nullptr;
                   return (is_adam ? std::abs(value_in(point, "y") - 0.7) : 0.8) +
                          (find_value(point, "act")->text == "b" ? 0 : 0.3) + (1 / step);
                 }};
  search.run();

  EXPECT_LT(search.best().loss, 0.12);
  std::set<std::uint64_t> points;
  for (const Training& training : search.history) {
    EXPECT_TRUE(points.insert(hash_params(training.point)).second);
  }
}

TEST(AutoSearch, FinishesTheBestOfASpaceThatRunsOut) {
  AutoRun search{.space = "params: {x: [0.2, 0.9], y: [0.1, 0.8]}",
                 .allowance = {.places = 1, .steps = 1000, .may_pause = true}};
  search.run();
  EXPECT_EQ(search.history.size(), 4);
  EXPECT_EQ(search.best().state, Stage::finished);
  EXPECT_EQ(distance_to_goal(search.best().point), 0);
}

TEST(AutoSearch, AKnownGoodPointComesFirstAndIsNotDroppedUnseen) {
  AutoRun search{.search_keys = ", start: [{x: 0.2, y: 0.8}]",
                 .allowance = {.places = 1, .steps = 60}};
  search.run();
  EXPECT_EQ(distance_to_goal(search.history.at(0).point), 0);
  EXPECT_EQ(search.history.at(0).state, Stage::finished);
}

TEST(AutoSearch, WithoutCurvesItChoosesAsBayesDoes) {
  AutoRun search{.allowance = {.places = 1, .points = 14}, .length = 1, .states_length = false};
  search.run();

  const Step bayes =
      step_of("command: t {args}\nminimize: loss\nsearch: {method: bayes, trials: 1}\n" +
              std::string(plane));
  std::vector<Observation> seen;
  for (const Training& training : std::span(search.history).first(13)) {
    seen.push_back({training.point, Observation::State::done, training.loss});
  }
  EXPECT_EQ(search.history.back().point, suggest(bayes, seen, 1).at(0));
  EXPECT_EQ(search.count(Stage::finished), 14);
}

TEST(AutoSearch, SaysWhyWithTheNumbers) {
  AutoRun search;
  for (const TrainingChange& change : search.run().changes) {
    EXPECT_THAT(change.reason,
                testing::MatchesRegex("after step [0-9]+ of 20 its loss was [0-9.]+, and .+"));
  }
  EXPECT_THAT(search.changes.at(0).reason, testing::HasSubstr("opens with a short look"));
}

}  // namespace
}  // namespace sweepq
