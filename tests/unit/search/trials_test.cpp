#include "search/trials.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;
using testing::UnorderedElementsAre;

Step step_with(const std::string& keys, std::string_view rows = "") {
  return step_of("command: t {args}\n" + keys, rows);
}

/// Each trial's values, with spaces between them.
Words values_of(const Step& step) {
  Words trials;
  for_each_trial(step, [&](const PlannedTrial& trial) {
    Words values;
    for (const Param& param : trial.params) {
      values.push_back(to_string(param.value));
    }
    trials.push_back(join(values, " "));
  });
  return trials;
}

Words trials_of(const std::string& keys, std::string_view rows = "") {
  return values_of(step_with(keys, rows));
}

std::string refusal_of(const std::string& keys, std::string_view rows = "") {
  return error_of([&] { trials_of(keys, rows); });
}

std::vector<TrialId> ids_of(const Step& step) {
  std::vector<TrialId> ids;
  for_each_trial(step, [&](const PlannedTrial& trial) { ids.push_back(trial.id); });
  return ids;
}

std::string sampled(int trials) {
  return "\nsearch: {method: random, trials: " + std::to_string(trials) + "}";
}

TEST(Grid, VariesTheLastAxisFastestAndTheSeedFasterStill) {
  EXPECT_THAT(trials_of("params: {a: [x, y], c: {value: [1, 2]}, b: [1e-3, 007]}"),
              ElementsAre("x [1,2] 1e-3", "x [1,2] 007", "y [1,2] 1e-3", "y [1,2] 007"));
  EXPECT_THAT(trials_of("params: {a: [x, y]}\nseeds: 2"), ElementsAre("x 0", "x 1", "y 0", "y 1"));
  EXPECT_THAT(trials_of("seeds: [7, 42]"), ElementsAre("7", "42"));
  EXPECT_THAT(trials_of(""), ElementsAre(""));
}

TEST(Grid, RangesIncludeBothEndsAndAreSpelledCleanly) {
  for (const auto& [input, expected] : std::vector<Example>{
           {"{range: [1, 3]}", "1 2 3"},
           {"{range: [0.1, 0.5, 0.1]}", "0.1 0.2 0.3 0.4 0.5"},
           {"{range: [-0.5, 1.1], step: 0.5}", "-0.5 0 0.5 1"},
           {"{range: [10, 1, -4]}", "10 6 2"},
           {"{range: [08, 10]}", "08 09 10"},
           {"{int: [-5, 9], q: 4}", "-4 0 4 8"},
           {"[b, a, b]", "b a"},
       }) {
    EXPECT_EQ(join(trials_of("params: {x: " + input + "}"), " "), expected);
  }
}

TEST(Grid, CasesNestHoldAxesAndOverrideConstants) {
  EXPECT_THAT(trials_of(R"(
params:
  size:
    cases:
      small: {batch: [64, 128]}
      large:
        opt: {cases: {sgd: {momentum: 0.9}, adam: }}
  batch: 32
)"),
              ElementsAre("small 64", "small 128", "large 32 sgd 0.9", "large 32 adam"));
}

TEST(Grid, ExpressionsMayComeInAnyOrder) {
  EXPECT_THAT(trials_of("params: {c: {expr: b + 1}, b: {expr: a * 2}, a: [1, 2]}"),
              ElementsAre("3 2 1", "5 4 2"));
  EXPECT_THAT(refusal_of("params: {a: {expr: b}, b: {expr: c}, c: {expr: b}}"),
              StartsWith("s.yaml:2: these expressions form a cycle: b -> c -> b"));
}

TEST(Grid, ExcludeComesBeforeExpressionsAndSparesTrialsThatLackTheName) {
  EXPECT_THAT(trials_of("params: {a: [0, 2, 4], b: {expr: 8 // a}}\nexclude: [a == 0, b == 2]"),
              ElementsAre("2 4"));
  EXPECT_THAT(trials_of("params: {o: {cases: {sgd: {m: [0, 1]}, adam: }}}\nexclude: m < 1"),
              ElementsAre("sgd 1", "adam"));
  EXPECT_THAT(refusal_of("params: {a: [1, 2]}\nexclude: a > 0"), HasSubstr("leaves no trials"));
}

TEST(Grid, APlaceholderThatSomeCaseLacksIsAnError) {
  EXPECT_THAT(refusal_of("env: {M: '{m}'}\nparams: {o: {cases: {sgd: {m: 1}, adam: }}}"),
              StartsWith("s.yaml:2: some trials have no value for 'm'"));
}

TEST(Grid, ATrillionPointsAreRefusedButCanBeSampledOrCapped) {
  const std::string params = "params: {a: {range: [1, 1000000]}, b: {range: [1, 1000000]}}";
  EXPECT_THAT(refusal_of(params), HasSubstr("1000000000000 trials, and the limit is 10000000"));
  EXPECT_THAT(trials_of(params + sampled(50)), SizeIs(50));
  EXPECT_THAT(trials_of(params + "\nsearch: {method: grid, trials: 2}"), ElementsAre("1 1", "1 2"));
  EXPECT_THAT(refusal_of("params: {a: {range: [1, 1e18]}, b: {range: [1, 1e18]}}"),
              HasSubstr("over 10^19"));
  EXPECT_THAT(refusal_of("params: {a: {range: [1, 1000000]}}\nseeds: 11"), HasSubstr("the limit"));
}

TEST(Rows, AreCrossedWithParamsAndFallBackToConstants) {
  EXPECT_THAT(trials_of("rows: r.csv\nparams: {x: [1, 2], lr: 0.5}", "Model,LR\nvit,0.1\nmlp,\n"),
              ElementsAre("vit 0.1 1", "vit 0.1 2", "mlp 0.5 1", "mlp 0.5 2"));
  EXPECT_THAT(refusal_of("rows: r.csv\nparams: {lr: [1, 2]}", "lr\n1\n"),
              HasSubstr("'lr' is also a column"));
}

TEST(Rows, AnEmptyCellWithNoDefaultIsLeftOutUnlessItIsNamed) {
  const std::string_view rows = "a,b\n1,2\n3,\n";
  EXPECT_THAT(trials_of("rows: r.csv", rows), ElementsAre("1 2", "3"));
  EXPECT_THAT(refusal_of("rows: r.csv\nworkdir: '{b}'", rows),
              StartsWith("r.csv:3: the cell under 'b' is empty"));
}

TEST(Rows, ARepeatedRowIsReportedAndRunsOnce) {
  const Experiment experiment = read_experiment(
      definition_of("command: t {a}\nrows: r.csv\nparams: {b: 2}", "a,b\n1,2\n5,6\n1,\n"));
  EXPECT_THAT(experiment.warnings, ElementsAre(StartsWith("r.csv:4: this row repeats line 2")));
  EXPECT_THAT(values_of(experiment.step), ElementsAre("1 2", "5 6"));
}

TEST(Only, PicksTrialsByValue) {
  const auto only = [](const Words& filters) {
    return values_of(
        read_experiment(
            definition_of(
                {.command = {"t"}, .params = {"lr=1e-3,0.1,1"}, .only = filters, .seeds = "2"}))
            .step);
  };
  EXPECT_THAT(only({"lr=0.001,1", "seed=1"}), ElementsAre("1e-3 1", "1 1"));
  EXPECT_THAT(error_of([&] { only({"lr=5"}); }), StartsWith("--only: no trial has these values"));
}

TEST(Trials, KeepTheirIdsWhenValuesAreAddedOrReordered) {
  const auto before = ids_of(step_with("params: {a: [1, 2], b: [x, y]}\nseeds: 2"));
  const auto after = ids_of(step_with("params: {b: [y, z, x], a: [2, 1]}\nseeds: 3"));
  EXPECT_THAT(std::set(after.begin(), after.end()), SizeIs(18));
  EXPECT_THAT(before, testing::IsSubsetOf(after));
}

TEST(Trials, CanBeListedByTwoThreadsAtOnce) {
  const Step step = step_with("params: {a: {int: [1, 999]}, b: {expr: a * 2}}" + sampled(500));
  std::vector<TrialId> theirs;
  std::thread other([&] { theirs = ids_of(step); });
  const std::vector<TrialId> ours = ids_of(step);
  other.join();
  EXPECT_EQ(ours, theirs);
}

constexpr std::string_view mixed_space =
    "params: {u: {uniform: [0, 1]}, l: {log_uniform: [1e-5, 1e-1]}, n: {normal: [0, 1]}, "
    "g: {log_normal: [0, 1]}, i: {int: [1, 8]}, c: [a, b, c]}";

TEST(RandomSearch, NeverChangesItsPoints) {
  EXPECT_THAT(trials_of(std::string(mixed_space) + sampled(2)),
              ElementsAre("0.743265 0.000490054 -0.253304 0.564152 3 b",
                          "0.0769736 0.0018896 -0.872471 0.728652 3 b"));
}

TEST(RandomSearch, AnotherSeedGivesOtherPoints) {
  const std::string space(mixed_space);
  EXPECT_NE(trials_of(space + "\nsearch: {trials: 1, seed: 1}"), trials_of(space + sampled(1)));
}

TEST(RandomSearch, CountsPointsAndNotSeeds) {
  EXPECT_THAT(trials_of(std::string(mixed_space) + "\nseeds: 3" + sampled(2)), SizeIs(6));
}

TEST(RandomSearch, KeepsItsPointsWhenTrialsRiseOrParamsAreReordered) {
  Random random = seeded_random();
  for (int round = 0; round < 30; ++round) {
    const std::string a = "a: {int: [1, " + std::to_string(2 + random.below(20)) + "]}";
    const std::string rest =
        "}\nexclude: a == 1\nsearch:\n  seed: " + std::to_string(random.below(1000)) +
        "\n  trials: ";
    const auto few = ids_of(step_with(
        join(Words{"params: {", a, ", b: {choice: [x, y], weights: [999, 1]}, ",
                   "c: {cases: {p: {d: [1, 2]}, q: }}", rest, std::to_string(1 + random.below(99))},
             "")));
    auto all =
        ids_of(step_with(join(Words{"params: {c: {cases: {q: , p: {d: [2, 1]}}}, ",
                                    "b: {choice: [y, x], weights: [1, 999]}, ", a, rest, "999"},
                              "")));
    ASSERT_EQ(std::set(all.begin(), all.end()).size(), all.size());
    ASSERT_EQ(all.size() % 6, 0U);
    all.resize(few.size());
    ASSERT_EQ(all, few);
  }
}

TEST(RandomSearch, CoversAFiniteSpaceOnceAndStops) {
  EXPECT_THAT(trials_of("params: {x: {uniform: [0.05, 0.35], q: 0.1}}" + sampled(99)),
              UnorderedElementsAre("0.1", "0.2", "0.3"));
  EXPECT_THAT(trials_of("params: {x: {choice: [a, b, c], weights: [1, 1e-9, 0]}}" + sampled(99)),
              ElementsAre("a", "b"));
  EXPECT_THAT(trials_of("rows: r.csv" + sampled(99), "a\n1\n2\n3\n"),
              UnorderedElementsAre("1", "2", "3"));
}

TEST(RandomSearch, FindsTheFewPointsThatExcludeLeaves) {
  EXPECT_THAT(trials_of("params: {x: {int: [1, 20000]}}\nexclude: x > 2" + sampled(9)),
              UnorderedElementsAre("1", "2"));
}

TEST(RandomSearch, GivesUpOnAnExcludeThatRejectsNearlyEverything) {
  EXPECT_THAT(refusal_of("params: {x: {int: [1, 1e12]}}\nexclude: x" + sampled(9)),
              StartsWith("s.yaml:3: `exclude` rejects nearly every point"));
}

std::vector<double> sorted_draws(const std::string& distribution) {
  std::vector<double> draws;
  // The second parameter keeps equal draws from being skipped as repeats.
  for (const std::string& trial :
       trials_of("params: {x: " + distribution + ", y: {int: [1, 1e9]}}" + sampled(2000))) {
    draws.push_back(parse_number(split(trial, ' ').front()).value());
  }
  std::ranges::sort(draws);
  return draws;
}

TEST(RandomSearch, DrawsFollowTheirDistributions) {
  struct Quartiles {
    std::string distribution;
    double lower;
    double upper;
  };
  for (const auto& [distribution, lower, upper] : std::vector<Quartiles>{
           {"{uniform: [2, 6]}", 3, 5},
           {"{log_uniform: [1, 16]}", 2, 8},
           {"{normal: [10, 2]}", 8.65, 11.35},
           {"{normal: [10, 3], q: 2}", 8, 12},
           {"{log_normal: [1, 0.5]}", 1.94, 3.81},
           {"{int: [1, 100]}", 25, 75},
           {"{choice: [1, 2, 3], weights: [8, 1, 1]}", 1, 1},
       }) {
    const std::vector<double> draws = sorted_draws(distribution);
    EXPECT_NEAR(draws[500] / lower, 1, 0.1) << distribution;
    EXPECT_NEAR(draws[1500] / upper, 1, 0.1) << distribution;
  }
}

TEST(RandomSearch, DrawsStayInBoundsAndKeepEnoughDigits) {
  const std::vector<double> narrow = sorted_draws("{uniform: [0.9999991, 0.9999999]}");
  EXPECT_GE(narrow.front(), 0.9999991);
  EXPECT_LE(narrow.back(), 0.9999999);
  EXPECT_GT(std::set(narrow.begin(), narrow.end()).size(), 1900U);
  EXPECT_THAT(sorted_draws("{log_uniform: [1, 20], q: 8}"), Each(testing::AnyOf(8, 16)));
  EXPECT_EQ(sorted_draws("{log_normal: [0, 1], q: 1}").front(), 1);
}

}  // namespace
}  // namespace sweepq
