#include "search/pruner.h"

#include <limits>
#include <set>

#include "base/random.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

PruneRule rule_of(const std::string& yaml) {
  return read_prune_rule(*parse_yaml("prune: " + yaml, "s.yaml").find("prune"));
}

/// Trials that run one after another.
class Sweep {
 public:
  explicit Sweep(const std::string& rule, bool maximize = true)
      : pruner(rule_of(rule), {maximize ? "acc" : "loss", maximize}) {}

  /// The report, counted from 1, at which a new trial is stopped, or else 0.
  int run(const std::vector<double>& values) {
    const RunKey key{++points_};
    for (int count = 1; count <= std::ssize(values); ++count) {
      if (const auto decision = pruner.report(key, std::nullopt, values[count - 1])) {
        reason = decision->reason;
        return count;
      }
    }
    return 0;
  }

  /// Trials that have run in full, each with one value throughout.
  void recall(const std::vector<double>& values, int reports = 1) {
    for (const double value : values) {
      const RunKey key{++points_};
      for (int count = 0; count < reports; ++count) {
        pruner.recall(key, std::nullopt, value);
      }
      pruner.finish(key);
    }
  }

  Pruner pruner;
  std::string reason;

 private:
  std::uint64_t points_ = 100;
};

TEST(Bandit, DividesTheBestScoreByOnePlusTheFactor) {
  Sweep sweep("{method: bandit, slack_factor: 0.2}");
  sweep.recall({0.8});
  EXPECT_EQ(sweep.run({0.67}), 0);
  EXPECT_EQ(sweep.run({0.66}), 1);  // Above 0.8 * (1 - 0.2).
  EXPECT_EQ(sweep.reason,
            "at report 1 its best acc was 0.66, worse than 0.666667: the best trial had 0.8, and "
            "slack_factor is 0.2");
}

/// Whether a trial with these values is stopped, beside one that had 0.8 throughout.
bool is_stopped(const std::string& objective, const std::vector<double>& values) {
  Pruner pruner(rule_of("{method: truncation, percentage: 50, delay: 3}"), {objective});
  bool is_judged_poor = false;
  for (const double value : values) {
    pruner.recall({1}, std::nullopt, 0.8);
    is_judged_poor = pruner.report({2}, std::nullopt, value).has_value();
  }
  return is_judged_poor;
}

TEST(AggregateObjective, IsJudgedByWhatItIsSoFar) {
  EXPECT_TRUE(is_stopped("acc", {0.9, 0.1, 0.1}));
  EXPECT_FALSE(is_stopped("max(acc)", {0.9, not_a_number, 0.1}));
  EXPECT_TRUE(is_stopped("min(acc)", {0.7, 0.9, 0.9}));
  EXPECT_FALSE(is_stopped("mean(acc, 2)", {0.1, 0.95, 0.7}));
  EXPECT_TRUE(is_stopped("mean(acc, 2)", {0.95, 0.6, 0.9}));
}

TEST(CountedReports, LeaveOutWhatAResumedRunRepeats) {
  const auto count = [](const std::vector<std::vector<double>>& attempts) {
    Pruner pruner(rule_of("median"), {"acc"});
    for (const std::vector<double>& steps : attempts) {
      std::ranges::for_each(steps, [&](double step) { pruner.recall({1}, step, 0.5); });
      pruner.finish({1});
    }
    return pruner.furthest({1});
  };
  EXPECT_EQ(count({{10, 20, 30, 40}, {30, 40, 50}}), 5);
  EXPECT_EQ(count({{10, 20, 30}, {10, 20}}), 5);  // It counts anew.
  EXPECT_EQ(count({{1, 10, 20, 10, 20}}), 5);     // It counts within each epoch.
}

TEST(Bandit, SubtractsAnAmountAndKeepsATie) {
  Sweep sweep("{method: bandit, slack_amount: 0.2}");
  sweep.recall({0.8}, 2);
  EXPECT_EQ(sweep.run({0.6, 0.1}), 0);
  EXPECT_EQ(sweep.run({0.59}), 1);
}

TEST(Bandit, LeavesSlackWhenMinimisingAndBelowZero) {
  for (const bool maximize : {false, true}) {
    Sweep sweep("{method: bandit, slack_factor: 0.5}", maximize);
    const double sign = maximize ? -1 : 1;
    sweep.recall({sign * 2});
    EXPECT_EQ(sweep.run({sign * 3}), 0);
    EXPECT_EQ(sweep.run({sign * 3.1}), 1);
  }
}

TEST(Bandit, JudgesAtMultiplesOfTheIntervalFromTheDelayOn) {
  for (const auto& [delay, first] : {std::pair{0, 100}, {200, 200}, {201, 300}}) {
    Sweep sweep("{method: bandit, slack_amount: 0, interval: 100, delay: " + std::to_string(delay) +
                "}");
    sweep.recall({0.8}, 400);
    EXPECT_EQ(sweep.run(std::vector(400, 0.1)), first);
  }
}

TEST(Bandit, ComparesWithWhatOthersHadAtTheSameReport) {
  Sweep sweep("{method: bandit, slack_amount: 0.1}");
  sweep.run({0.2, 0.5, 0.9});
  EXPECT_EQ(sweep.run({0.15, 0.45, 0.7}), 3);
  EXPECT_EQ(sweep.run({0.2, 0.5, 0.85, 0.1, 0.1}), 0);
}

TEST(Median, SetsTheBestValueAgainstTheMedianOfTheMeans) {
  const auto stop_of = [](const std::vector<double>& values) {
    Sweep sweep("{method: median, delay: 5}");
    sweep.recall({0.6, 0.7}, 5);
    const int report = sweep.run(values);
    return std::to_string(report) + sweep.reason;
  };
  EXPECT_EQ(stop_of({0.25, 0.4, 0.55, 0.4, 0.4}),
            "5at report 5 its best acc was 0.55, worse than 0.6, the median of the running means "
            "of 3 trials");
  EXPECT_EQ(stop_of({0.15, 0.4, 0.65, 0.4, 0.4}), "0");
}

TEST(Truncation, StopsTheWorstShareRoundedDown) {
  const auto stop_of = [](double value, const std::vector<double>& others) {
    Sweep sweep("{method: truncation, percentage: 20, delay: 5}");
    sweep.recall(others, 5);
    return sweep.run({9, 9, 9, 9, value});
  };
  const std::vector<double> nine{1, 2, 3, 4, 5, 6, 7, 8, 9};
  EXPECT_EQ(stop_of(1.5, nine), 5);
  EXPECT_EQ(stop_of(2, nine), 0);
  EXPECT_EQ(stop_of(2.5, nine), 0);
  EXPECT_EQ(stop_of(0, {1, 2, 3}), 0);
  EXPECT_EQ(stop_of(0, {1, 2, 3, 4}), 5);
}

TEST(Truncation, MayLeaveOutFinishedTrials) {
  Sweep sweep("{method: truncation, percentage: 50, exclude_finished: true}");
  sweep.pruner.report({1}, std::nullopt, 0.9);
  EXPECT_EQ(sweep.run({0.5}), 1);
  EXPECT_EQ(
      sweep.reason,
      "at report 1 its acc was 0.5, in the worst 50% (1 of 2 trials); the last to go on had 0.9");
  sweep.pruner.finish({1});
  EXPECT_EQ(sweep.run({0.6}), 0);
  sweep.recall({0.9, 0.9, 0.9});
  EXPECT_EQ(sweep.run({0.7}), 0);
}

/// The reports at which a trial would be stopped if it were poor only there.
std::vector<int> rungs_of(const std::string& rule) {
  std::vector<int> rungs;
  for (int report = 1; report <= 30; ++report) {
    Sweep sweep(rule);
    sweep.recall({1, 1, 1}, 30);
    std::vector<double> values(30, 2);
    values[report - 1] = 0;
    if (sweep.run(values) != 0) {
      rungs.push_back(report);
    }
  }
  return rungs;
}

TEST(Asha, JudgesAtItsRungs) {
  EXPECT_THAT(rungs_of("asha"), ElementsAre(1, 3, 9, 27));
  EXPECT_THAT(rungs_of("{method: asha, min_steps: 3, eta: 2, max_steps: 24}"),
              ElementsAre(3, 6, 12));
  EXPECT_THAT(rungs_of("{method: asha, max_steps: 28, rungs: 2}"), ElementsAre(3, 9));
}

TEST(Asha, LetsThroughTheBestThirdAndNoMore) {
  Sweep sweep("asha", false);
  sweep.recall({1, 2, 3, 4, 5});
  EXPECT_EQ(sweep.run({2.5}), 1);
  EXPECT_EQ(sweep.reason,
            "at report 1 its loss was 2.5; only the best 2 of 6 trials go on, and the last of "
            "those had 2");
  EXPECT_EQ(sweep.run({1.5}), 0);
}

TEST(Asha, AlwaysLetsTheBestThrough) {
  Sweep sweep("asha");
  EXPECT_EQ(sweep.run({0.54}), 0);
  EXPECT_EQ(sweep.run({0.41}), 1);
  EXPECT_EQ(sweep.reason,
            "at report 1 its acc was 0.41; only the best 1 of 2 trials goes on, and that had 0.54");
  EXPECT_EQ(sweep.run({0.55}), 0);
}

/// How many of 90 new trials with this value pass the first rung.
int count_passing(Sweep& sweep, double value) {
  int count = 0;
  for (int trial = 0; trial < 90; ++trial) {
    count += sweep.run({value}) == 0 ? 1 : 0;
  }
  return count;
}

TEST(Asha, SharesThePlacesThatAreLeftAmongTies) {
  Sweep plateau("asha");
  EXPECT_EQ(plateau.run({0}), 0);
  EXPECT_EQ(plateau.run({0}), 1);
  EXPECT_EQ(plateau.reason,
            "at report 1 its acc was 0; only the best 1 of 2 trials goes on, which leaves no room "
            "for all 2 that tie at this value");
  EXPECT_NEAR(count_passing(plateau, 0), 30, 2);

  Sweep far_ahead("asha");
  far_ahead.recall(std::vector(180, 0.1));
  EXPECT_EQ(count_passing(far_ahead, 0.9), 90);

  Sweep behind("asha");
  behind.recall(std::vector(45, 0.9));
  EXPECT_EQ(count_passing(behind, 0.1), 0);
}

TEST(Asha, KeepsOneMoreAndEveryTieWhenItRechecks) {
  Sweep sweep("{method: asha, recheck: true}", false);
  sweep.recall({1, 2, 3, 4, 5});
  EXPECT_EQ(sweep.run({3.5}), 1);
  EXPECT_THAT(sweep.reason, HasSubstr("only the best 3 of 6 trials go on"));
  EXPECT_EQ(count_passing(sweep, 3), 90);
}

TEST(Asha, MayJudgeByTheBestSoFarAndBetweenRungs) {
  Sweep lenient("{method: asha, min_steps: 2, strict: false}");
  lenient.recall({5, 5, 5}, 2);
  EXPECT_EQ(lenient.run({6, 1}), 0);
  EXPECT_EQ(lenient.run({4, 1}), 2);

  for (const bool rechecks : {false, true}) {
    Sweep sweep(rechecks ? "{method: asha, recheck: true}" : "asha");
    EXPECT_FALSE(sweep.pruner.report({1}, std::nullopt, 1));
    sweep.recall({5, 5, 5});
    EXPECT_EQ(sweep.pruner.report({1}, std::nullopt, 9).has_value(), rechecks);
  }
}

TEST(Hyperband, StartsJudgingAtADifferentRungInEachBracket) {
  Sweep sweep("{method: hyperband, max_steps: 27}");
  sweep.recall(std::vector(400, 1.0), 27);
  std::multiset<int> stops;
  for (int trial = 0; trial < 69; ++trial) {
    stops.insert(sweep.run(std::vector(27, 0.0)));
  }
  EXPECT_THAT(std::set(stops.begin(), stops.end()), ElementsAre(0, 1, 3, 9));
  EXPECT_GT(stops.count(1), 2 * stops.count(9));
}

TEST(Pruner, RanksWhatIsNotFiniteWorstAndKeepsItOutOfTheCut) {
  for (const char* rule : {"{method: bandit, slack_factor: 0.1}", "median", "asha",
                           "{method: truncation, percentage: 60}"}) {
    for (const double odd : {not_a_number, infinity, -infinity}) {
      Sweep sweep(rule);
      EXPECT_EQ(sweep.run({odd}), 0) << rule;
      sweep.recall({0.8, 0.8, 0.8});
      EXPECT_EQ(sweep.run({odd}), 1) << rule;
      EXPECT_THAT(sweep.reason, HasSubstr("was not a finite number"));
      EXPECT_EQ(sweep.run({0.1}), 1) << rule;
      EXPECT_EQ(sweep.run({0.81}), 0) << rule;
    }
  }
}

TEST(Pruner, FollowsTheStepMetricAndIgnoresStepsThatAreRepeated) {
  Pruner pruner(rule_of("{method: median, step: iter, interval: 100}"), {"acc", true});
  for (const double step : {60, 120, 180, 240}) {
    pruner.report({1}, step, step);
  }
  EXPECT_FALSE(pruner.report({2}, 0, 10));
  EXPECT_FALSE(pruner.report({2}, std::nullopt, 999));
  EXPECT_FALSE(pruner.report({2}, 70, 20));
  EXPECT_FALSE(pruner.report({2}, 70, 999));
  EXPECT_FALSE(pruner.report({2}, 35, 999));
  EXPECT_EQ(pruner.report({2}, 140, 30).value().reason,
            "at iter 100 its best acc was 30, worse than 55, the median of the running means of 2 "
            "trials");
}

TEST(Pruner, ForgetsARunThatStartsAgain) {
  Sweep sweep("{method: bandit, slack_amount: 0.1}");
  sweep.pruner.report({1}, std::nullopt, 0.9);
  EXPECT_EQ(sweep.run({0.5}), 1);
  sweep.pruner.start({1});
  EXPECT_EQ(sweep.run({0.5}), 0);
  EXPECT_EQ(sweep.pruner.report({1}, std::nullopt, 0.1).value().step, 1);
}

TEST(Pruner, JudgesAPointByTheMeanOnceItsRunningSeedsAreThere) {
  Sweep sweep("{method: bandit, slack_amount: 0.1}");
  sweep.recall({0.8}, 3);
  Pruner& pruner = sweep.pruner;
  pruner.start({1, 0});
  pruner.start({1, 1});
  EXPECT_FALSE(pruner.report({1, 0}, std::nullopt, 0.6));
  EXPECT_FALSE(pruner.report({1, 1}, std::nullopt, 0.9));

  pruner.start({2, 0});
  pruner.start({2, 1});
  pruner.start({2, 2});
  pruner.finish({2, 2});
  EXPECT_FALSE(pruner.report({2, 0}, std::nullopt, 0.5));
  EXPECT_FALSE(pruner.report({2, 0}, std::nullopt, 0.9));
  EXPECT_THAT(pruner.report({2, 1}, std::nullopt, 0.75).value().reason,
              HasSubstr("at report 1 its best acc was 0.625"));
}

TEST(Pruner, DecidesTheSameAfterBeingRefilledRunByRun) {
  for (const char* yaml : {"median", "{method: truncation, percentage: 30, interval: 2}",
                           "{method: hyperband, max_steps: 30, recheck: true}"}) {
    const PruneRule rule = rule_of(yaml);
    Pruner live(rule, {"acc", true});
    std::vector<std::vector<double>> series(24);
    const auto key_of = [](std::size_t run) { return RunKey{run / 2, static_cast<int>(run % 2)}; };
    Random random(1);
    int decisions = 0;
    for (int report = 0; report < 300; ++report) {
      Pruner refilled(rule, {"acc", true});
      for (std::size_t run = 0; run < series.size(); ++run) {
        for (const double value : series[run]) {
          refilled.recall(key_of(run), std::nullopt, value);
        }
      }
      const std::size_t run = random.below(series.size());
      const double value = series[run].emplace_back(random.uniform() + static_cast<double>(run));
      const auto decision = live.report(key_of(run), std::nullopt, value);
      ASSERT_EQ(refilled.report(key_of(run), std::nullopt, value).value_or(PruneDecision{}).reason,
                decision.value_or(PruneDecision{}).reason);
      decisions += decision ? 1 : 0;
    }
    EXPECT_GT(decisions, 0) << yaml;
  }
}

TEST(PruneRule, RefusesWhatItCannotHonour) {
  for (const auto& [input, expected] : std::vector<Example>{
           {"medain", "s.yaml:1: unknown pruning method 'medain'; did you mean 'median'?"},
           {"{delay: 1}", "'method' is missing"},
           {"{method: median, dealy: 1}", "did you mean 'delay'?"},
           {"{method: median, slack_factor: 1}", "median has no use for 'slack_factor'"},
           {"{method: asha, delay: 1}", "asha has no use for 'delay'"},
           {"{method: median, interval: 0}", "at least 1"},
           {"{method: median, step: ''}", "'step' is empty"},
           {"bandit", "exactly one of"},
           {"{method: bandit, slack_factor: 1, slack_amount: 1}", "exactly one of"},
           {"{method: bandit, slack_amount: -1}", "zero or more"},
           {"truncation", "'percentage' is missing"},
           {"{method: truncation, percentage: 100}", "at most 99"},
           {"hyperband", "'max_steps' is missing"},
           {"{method: asha, eta: 1}", "at least 1.1"},
           {"{method: asha, min_steps: 5, max_steps: 5}", "no rung lies below"},
           {"{method: asha, min_steps: 1, max_steps: 9, rungs: 2}", "keep one of the two"}}) {
    EXPECT_THAT(error_of([&yaml = input] { rule_of(yaml); }), HasSubstr(expected)) << input;
  }
}

}  // namespace
}  // namespace sweepq
