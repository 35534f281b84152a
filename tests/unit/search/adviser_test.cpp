#include "search/adviser.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <set>

#include "search/trials.h"
#include "spec/identity.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Ne;
using testing::SizeIs;

using State = Observation::State;
using History = std::vector<Observation>;
using Loss = std::function<double(const Params&)>;

constexpr std::string_view square = "params: {x: {uniform: [0, 1]}, y: {uniform: [0, 1]}}";

constexpr std::string_view every_kind = R"(
rows: r.csv
exclude: layers == 3 and data == 'b'
params:
  size: 10
  lr: {log_uniform: [1e-5, 1]}
  batch: {log_uniform: [8, 512], q: 8}
  drop: {uniform: [0.05, 0.55], q: 0.1}
  layers: {range: [4, 1, -1]}
  shift: {normal: [0, 2], q: 0.5}
  scale: {log_normal: [0, 1]}
  act: {choice: [relu, true, [1, 2]], weights: [5, 1, 1]}
  twice: {expr: layers * 2}
  opt: {cases: {sgd: {rate: {uniform: [0, 1]}}, adam: {rate: [1, 2, 4], eps: 1e-8}, none: {}}}
)";
constexpr std::string_view rows = "data,size\na,1\nb,\n";

Step search_of(const std::string& method, std::string_view keys, int trials = 1, int seed = 0) {
  return step_of("command: t {args}\nminimize: loss\nsearch: {method: " + method +
                     ", trials: " + std::to_string(trials) + ", seed: " + std::to_string(seed) +
                     "}\n" + std::string(keys),
                 rows);
}

double number(const Params& point, std::string_view name) {
  return to_number(*find_value(point, name)).value();
}

double bowl(const Params& point) {
  return std::pow(number(point, "x") - 0.3, 2) + std::pow(number(point, "y") - 0.6, 2);
}

std::vector<Params> points_of(const Step& step) {
  std::vector<Params> points;
  for_each_trial(step, [&](const PlannedTrial& trial) { points.push_back(trial.params); });
  return points;
}

std::size_t count_distinct(const std::vector<Params>& points) {
  std::set<std::uint64_t> keys;
  for (const Params& point : points) {
    keys.insert(hash_params(point));
  }
  return keys.size();
}

History results_of(const std::vector<Params>& points, const Loss& loss) {
  History history;
  for (const Params& point : points) {
    history.push_back({point, State::done, loss(point)});
  }
  return history;
}

History search(const Step& step, const Loss& loss, int rounds, int at_once = 1) {
  History history;
  for (int round = 0; round < rounds; ++round) {
    std::ranges::move(results_of(suggest(step, history, at_once), loss),
                      std::back_inserter(history));
  }
  return history;
}

double best_of(const History& history) {
  return std::ranges::min(history, {}, &Observation::loss).loss;
}

TEST(Sobol, PutsOnePointInEachCellWhateverTheSeed) {
  for (const int seed : {0, 1}) {
    std::set<std::pair<int, int>> cells;
    std::set<int> stripes;
    for (const Params& point : points_of(search_of("sobol", square, 64, seed))) {
      cells.emplace(number(point, "x") * 8, number(point, "y") * 8);
      stripes.emplace(number(point, "y") * 64);
    }
    EXPECT_THAT(cells, SizeIs(64));
    EXPECT_THAT(stripes, SizeIs(64));
  }
}

TEST(Sobol, KeepsItsPointsWhenTrialsAreRaised) {
  std::vector<Params> more = points_of(search_of("sobol", every_kind, 40));
  EXPECT_EQ(count_distinct(more), 40U);
  more.resize(9);
  EXPECT_EQ(more, points_of(search_of("sobol", every_kind, 9)));
  EXPECT_NE(more, points_of(search_of("sobol", every_kind, 9, 1)));
}

TEST(Sobol, FollowsWeightsAndNormalDistributions) {
  const std::vector<Params> points = points_of(search_of(
      "sobol", "params: {n: {normal: [5, 2]}, w: {choice: [1, 0], weights: [3, 1]}}", 128));
  EXPECT_EQ(std::ranges::count_if(points, [](const Params& p) { return number(p, "w") == 1; }), 96);
  // 15.9% lie a deviation above the mean.
  EXPECT_THAT(std::ranges::count_if(points, [](const Params& p) { return number(p, "n") > 7; }),
              testing::AnyOf(20, 21));
}

TEST(Sobol, FindsEveryPointOfASmallSpace) {
  const std::vector<Params> points = points_of(search_of(
      "sobol",
      "params: {a: {choice: [x, y], weights: [1, 1e-9]}, b: {int: [1, 5]}}\nexclude: b == 2", 99));
  EXPECT_THAT(points, SizeIs(8));
  EXPECT_EQ(count_distinct(points), 8U);
}

TEST(Search, NeedsAnEnd) {
  const auto error_with = [](const std::string& search) {
    return error_of([&] { step_of("command: t\nminimize: loss\nsearch: " + search); });
  };
  EXPECT_THAT(error_with("{method: sobol, time_limit: 1h}"),
              HasSubstr("needs a number of trials or a `budget`;"));
  EXPECT_THAT(error_with("{method: tpe, target: 1}"), HasSubstr("trials, a `time_limit` or"));
  const Step step =
      step_of("command: t\nminimize: loss\nsearch: {method: bayes, time_limit: 1h, target: 0.5}");
  EXPECT_EQ(step.search.time_limit, 1h);
  EXPECT_EQ(step.search.target, 0.5);
  EXPECT_THAT(points_of(step), IsEmpty());
}

TEST(Search, TurnsAPointIntoTheTrialsThatAGridWouldPlan) {
  const Step step = step_of("command: t {args}\nparams: {a: 1}\nseeds: [7, 9]");
  const std::vector<PlannedTrial> trials = trials_of_point(step, params_of({"a=1"}));
  std::vector<TrialId> ids;
  for_each_trial(step, [&](const PlannedTrial& trial) { ids.push_back(trial.id); });
  EXPECT_THAT(ids, ElementsAre(trials.at(0).id, trials.at(1).id));
  EXPECT_EQ(point_of_trial(step, trials[1].params), params_of({"a=1"}));
}

TEST(Space, HoldsWhatARandomSearchDraws) {
  const Step step = search_of("random", every_kind, 200);
  for (const Params& point : points_of(step)) {
    EXPECT_TRUE(lies_in_space(step, point)) << to_json_text(point);
  }
}

TEST(Space, HoldsAnEarlierPointOnlyIfItStillFits) {
  const Params point = params_of({"a=0.25", "b=x"});
  for (const char* params :
       {"{b: [z, x], a: {log_uniform: [0.25, 9]}}", "{a: {range: [0, 1, 0.05]}, b: x}",
        "{a: {expr: 1 / 4}, b: [x]}", "{b: {cases: {x: {a: 0.25}, y: {}}}}"}) {
    EXPECT_TRUE(lies_in_space(search_of("tpe", std::string("params: ") + params), point)) << params;
  }
  for (const char* params :
       {"{a: {uniform: [0.3, 1]}, b: [x]}", "{a: {uniform: [0, 1], q: 0.1}, b: [x]}",
        "{a: {int: [0, 1]}, b: [x]}", "{a: [0.25], b: [y, z]}", "{a: [0.25], b: y}", "{a: [0.25]}",
        "{a: [0.25], b: [x], c: 1}", "{a: [0.25], b: [x]}\nexclude: a < 1",
        "{a: {expr: 1 / 0}, b: [x]}"}) {
    EXPECT_FALSE(lies_in_space(search_of("tpe", std::string("params: ") + params), point))
        << params;
  }
}

TEST(Space, ReadsNumbersInAnySpelling) {
  const Step step = search_of("tpe", "params: {a: {uniform: [-0.3, 0.7]}}");
  for (const std::string text : {"-0.3", "0.7", "7e-1", ".7", "+0.7", "-0", "0.69999999999999"}) {
    EXPECT_TRUE(lies_in_space(step, params_of({"a=" + text}))) << text;
  }
  for (const std::string text : {"-0.31", "0.70000000000001", "0.7e1", "", "-", "0.1.2", "0.1x"}) {
    EXPECT_FALSE(lies_in_space(step, params_of({"a=" + text}))) << text;
  }
}

class Adaptive : public testing::TestWithParam<std::string> {
 protected:
  static Step step_with(std::string_view keys, int seed = 0) {
    return search_of(GetParam(), keys, 1, seed);
  }
};

INSTANTIATE_TEST_SUITE_P(Methods, Adaptive, testing::Values("tpe", "bayes"),
                         [](const auto& method) { return method.param; });

TEST_P(Adaptive, ClosesInOnTheMinimum) {
  // As many random points get this close about once in 30 tries, and once in 10,000.
  const bool is_tpe = GetParam() == "tpe";
  EXPECT_LT(best_of(search(step_with(square), bowl, is_tpe ? 100 : 25)), is_tpe ? 1e-4 : 1e-6);
}

TEST_P(Adaptive, RepeatsForASeedAndIgnoresWhatLiesOutside) {
  History history = results_of(points_of(search_of("random", square, 12)), bowl);
  const std::vector<Params> points = suggest(step_with(square), history, 2);
  EXPECT_NE(points, suggest(step_with(square, 1), history, 2));
  history.push_back({params_of({"x=2", "y=0.5"}), State::done, -9});
  history.push_back({params_of({"x=0.5"}), State::pending});
  EXPECT_EQ(points, suggest(step_with(square), history, 2));
}

TEST_P(Adaptive, GivesNewPointsOfEveryKindOfSpace) {
  const Step step = step_with(every_kind);
  const auto loss = [](const Params& point) {
    return number(point, "lr") - number(point, "twice");
  };
  std::vector<Params> points;
  for (const Observation& observation : search(step, loss, 4, 5)) {
    EXPECT_TRUE(lies_in_space(step, observation.point));
    points.push_back(observation.point);
  }
  EXPECT_EQ(count_distinct(points), 20U);
}

TEST_P(Adaptive, UsesUpASmallSpaceAndThenStops) {
  Definition definition = definition_of(
      "command: t {args}\nminimize: loss\nseeds: 2\nexclude: a == 1\n"
      "params: {a: {int: [1, 9]}, b: [p, q, r]}\nsearch: {trials: 99, method: " +
      GetParam() + "}");
  definition.only = {"b=p,q", "seed=1"};
  const Step step = read_experiment(definition).step;
  const History history =
      search(step, [](const Params& point) { return number(point, "a"); }, 7, 3);
  EXPECT_THAT(history, SizeIs(16));
  EXPECT_THAT(trials_of_point(step, history.front().point), SizeIs(1));

  definition.only = {"b=s"};
  EXPECT_THAT(error_of([&] { suggest(read_experiment(definition).step, {}, 1); }),
              HasSubstr("finds no point with these values"));
}

TEST_P(Adaptive, KeepsAwayFromRunningPoints) {
  const Step step = step_with("params: {x: {uniform: [0, 1]}}");
  const auto two_wells = [](const Params& point) {
    return std::abs(std::abs(number(point, "x") - 0.5) - 0.25);
  };
  History history =
      results_of(points_of(search_of("sobol", "params: {x: {uniform: [0, 1]}}", 16)), two_wells);
  for (const double crowded : {0.25, 0.75}) {
    history.resize(16);
    for (int i = -10; i <= 10; ++i) {
      history.push_back({params_of({"x=" + std::to_string(crowded + (i * 0.01))})});
    }
    EXPECT_GT(std::abs(number(suggest(step, history, 1).at(0), "x") - crowded), 0.2);
  }
}

TEST_P(Adaptive, SteersAwayFromFailures) {
  const auto fails_mostly = [](const Params& point) {
    return number(point, "x") > 0.4 ? std::numeric_limits<double>::quiet_NaN() : bowl(point);
  };
  const History history = search(step_with(square), fails_mostly, 30);
  const auto has_failed = [](const Observation& one) { return std::isnan(one.loss); };
  EXPECT_LE(std::count_if(history.begin() + 10, history.end(), has_failed), 6);  // Chance gives 12.
}

/// A trial that has run from step 1 to `last`, and is pruned unless that is 27.
Observation trained(Params point, int last, const std::function<double(double step)>& loss_at) {
  std::vector<CurveSample> reports;
  for (int step = 1; step <= last; ++step) {
    reports.push_back({static_cast<double>(step), loss_at(step)});
  }
  return {std::move(point), State::done, reports.back().value, last < 27, sample_curve(reports)};
}

TEST_P(Adaptive, DoesNotTakeAPrunedTrialsLossForAFinalOne) {
  // Losses rise with the steps, so the least ones are those of the trials that were pruned at once.
  const std::string line = "params: {x: {uniform: [0, 1]}}\n";
  History history;
  for (const Params& point : points_of(search_of("sobol", line, 32))) {
    const double distance = std::abs(number(point, "x") - 0.8);
    history.push_back(trained(point, distance < 0.15 ? 27 : 1,
                              [&](double step) { return distance + (std::log(step) / 4); }));
  }
  for (int seed = 0; seed < 5; ++seed) {
    const Params next = suggest(step_with(line + "prune: asha", seed), history, 1).at(0);
    EXPECT_NEAR(number(next, "x"), 0.8, 0.12) << seed;
  }
}

TEST_P(Adaptive, SpreadsEveryOtherPointUnderARuleWithRungs) {
  const std::vector<Params> spread = points_of(search_of("sobol", square, 18));
  History history;
  for (const Params& point : std::span(spread).first(16)) {
    history.push_back(trained(point, bowl(point) < 0.1 ? 27 : 1,
                              [&](double step) { return bowl(point) + (1 / step); }));
  }
  const auto next_with = [&](const std::string& rule) {
    return suggest(step_with(std::string(square) + "\nprune: " + rule), history, 4);
  };
  EXPECT_THAT(next_with("asha"),
              ElementsAre(Ne(spread[16]), spread[16], Ne(spread[17]), spread[17]));
  EXPECT_THAT(next_with("median"), testing::Each(Ne(spread[16])));
}

TEST_P(Adaptive, LearnsNothingFromATrialThatWasCutShortWithNoCurve) {
  History history = results_of(points_of(search_of("random", square, 12)), bowl);
  history.push_back({params_of({"x=0.9", "y=0.1"})});
  const std::vector<Params> points = suggest(step_with(square), history, 2);
  history.back() = {history.back().point, State::done, -9, /*was_pruned=*/true};
  EXPECT_EQ(suggest(step_with(square), history, 2), points);
}

TEST_P(Adaptive, StartsNearTheMiddleIfItPrunes) {
  for (int seed = 0; seed < 10; ++seed) {
    const Params first =
        suggest(step_with(std::string(square) + "\nprune: asha", seed), {}, 1).at(0);
    EXPECT_NEAR(number(first, "x"), 0.5, 0.2);
    EXPECT_NEAR(number(first, "y"), 0.5, 0.2);
  }
  const Step hollow = step_with(std::string(square) + "\nprune: asha\nexclude: x > 0.2");
  EXPECT_LE(number(suggest(hollow, {}, 1).at(0), "x"), 0.2);
}

TEST_P(Adaptive, GoesOnWhateverTheCurvesInEveryKindOfSpace) {
  const Step step = step_with(std::string(every_kind) + "prune: asha");
  for (const auto& [early, late] :
       {std::pair{1.0, 1.0}, {1.7e308, -1.7e308}, {-1.7e308, 1.7e308}}) {
    for (const int longest : {1, 3, 27}) {
      History history{{suggest(step, {}, 1).at(0), State::failed}};
      for (const Params& point : points_of(search_of("random", every_kind, 12))) {
        history.push_back(
            trained(point, history.size() % 3 == 0 ? longest : 1,
                    [from = early, to = late](double at) { return at == 1 ? from : to; }));
      }
      const std::vector<Params> points = suggest(step, history, 2);
      EXPECT_EQ(count_distinct(points), 2U) << late << ' ' << longest;
      EXPECT_TRUE(lies_in_space(step, points.at(1)));
    }
  }
}

TEST_P(Adaptive, GoesOnWhateverTheLosses) {
  const std::vector<Params> points = points_of(search_of("random", square, 12));
  for (const auto& [low, high] : {std::pair{1.0, 1.0},
                                  {-1.7e308, 1.7e308},
                                  {0.0, 5e-324},
                                  {0.0, std::numeric_limits<double>::infinity()}}) {
    History history;
    for (const Params& point : points) {
      history.push_back({point, State::done, history.size() % 2 == 0 ? low : high});
    }
    EXPECT_EQ(count_distinct(suggest(step_with(square), history, 2)), 2U) << high;
  }
}

}  // namespace
}  // namespace sweepq
