#include "engine/pruning.h"

#include "search/trials.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr double good = 0.9;
constexpr double poor = 0.1;

using Basis = SeriesUpdate::Basis;

/// A step whose point `x=1` has reported good values at three steps, and succeeded in a minute.
class PrunedStep {
 public:
  explicit PrunedStep(const std::string& more_keys = "", Basis basis = Basis::recorded)
      : step_(step_of("command: t {args}\nparams: {x: [1, 2]}\nmaximize: acc\n"
                      "prune: median\n" +
                      more_keys)),
        pruning_(step_) {
    const SeriesUpdate earlier{std::vector<SeriesPoint>(3, {.value = good}), basis};
    pruning_.recall(params_of({"x=1"}), {&earlier, 1}, 1min);
  }

  /// A seed of the point `x=2`.
  TrialId start(std::size_t seed = 0) {
    const PlannedTrial trial = trials_of_point(step_, params_of({"x=2"})).at(seed);
    pruning_.add(trial.id, trial.params, {}, now_);
    pruning_.start_afresh(trial.id);
    return trial.id;
  }

  void report(TrialId trial, const std::vector<double>& values, Basis basis = Basis::recorded) {
    for (const double value : values) {
      pruning_.hear(trial, {{{.value = value}}, basis}, now_);
    }
  }

  std::vector<TrialId> stopped_after(Duration time) {
    std::vector<TrialId> stopped;
    now_ += time;
    for (const Pruning::Decision& decision : pruning_.decide(now_)) {
      stopped.insert(stopped.end(), decision.trials.begin(), decision.trials.end());
    }
    return stopped;
  }

  Pruning& pruning() { return pruning_; }

 private:
  Step step_;
  Pruning pruning_;
  Duration now_{};
};

TEST(Pruning, StopsAPoorTrialOnceWhereOthersHaveGoneOn) {
  PrunedStep step;
  const TrialId trial = step.start();
  step.report(trial, {poor});
  EXPECT_THAT(step.stopped_after(0s), ElementsAre(trial));
  EXPECT_THAT(step.stopped_after(1s), IsEmpty());
}

TEST(Pruning, WaitsForTheLoggerOfAScriptThatPrintsFirst) {
  PrunedStep step;
  const TrialId trial = step.start();
  step.report(trial, {poor}, Basis::printed);
  EXPECT_THAT(step.stopped_after(0s), IsEmpty());
  step.pruning().hear(trial, {.points = {{.value = good}}, .replaces_earlier = true}, 0s);
  EXPECT_THAT(step.stopped_after(0s), IsEmpty());
}

TEST(Pruning, GoesByPrintedReportsIfTheLoggerFallsFurtherBehind) {
  PrunedStep step;
  const TrialId trial = step.start();
  step.report(trial, {poor, poor}, Basis::printed);
  EXPECT_THAT(step.stopped_after(0s), ElementsAre(trial));
}

TEST(Pruning, IgnoresPrintedReportsThatAreUnlikeTheLoggedOnes) {
  PrunedStep step;
  const SeriesUpdate other{.points = {{.value = good}}, .differs_from_printed = true};
  step.pruning().recall(params_of({"x=3"}), {&other, 1}, std::nullopt);
  const TrialId trial = step.start();
  step.report(trial, {poor, poor, poor, poor}, Basis::printed);
  EXPECT_THAT(step.stopped_after(1h), IsEmpty());
  step.pruning().hear(trial, {.points = {{.value = poor}}, .replaces_earlier = true}, 1h);
  EXPECT_THAT(step.stopped_after(0s), ElementsAre(trial));
}

TEST(Pruning, WaitsForTheSeriesThatTheNameFitsBest) {
  PrunedStep step("", Basis::printed);
  const SeriesUpdate other{.points = {{.value = good}}, .basis = Basis::printed, .fit = 1};
  step.pruning().recall(params_of({"x=3"}), {&other, 1}, std::nullopt);
  step.report(step.start(), {poor, poor}, Basis::printed);
  EXPECT_THAT(step.stopped_after(1h), IsEmpty());
}

TEST(Pruning, CountsRedrawsOnlyOnceOneBarHasSpannedAWholeTrial) {
  for (const Basis earlier : {Basis::printed, Basis::redraws}) {
    PrunedStep step("", earlier);
    step.report(step.start(), {poor}, Basis::redraws);
    EXPECT_EQ(step.stopped_after(0s).size(), earlier == Basis::redraws ? 1U : 0U);
  }
}

TEST(Pruning, WaitsWithRepeatedValuesOnceRanksHaveBeenSeenToPrintThem) {
  for (const Basis earlier : {Basis::printed, Basis::distinct}) {
    PrunedStep step("", earlier);
    step.report(step.start(), {poor, poor}, Basis::repeats);
    EXPECT_EQ(step.stopped_after(0s).size(), earlier == Basis::printed ? 1U : 0U);
  }
}

TEST(Pruning, SparesATrialThatHasExited) {
  PrunedStep step;
  const TrialId trial = step.start();
  step.pruning().note_exit(trial);
  step.report(trial, {poor});
  EXPECT_THAT(step.stopped_after(1h), IsEmpty());
}

TEST(Pruning, LetsATrialAtTheLastStepFinishUnlessItHangs) {
  PrunedStep step;
  const TrialId trial = step.start();
  step.report(trial, {poor, poor, poor});
  EXPECT_THAT(step.stopped_after(2min), IsEmpty());
  EXPECT_TRUE(step.pruning().is_waiting());
  EXPECT_THAT(step.stopped_after(10s), ElementsAre(trial));
  EXPECT_FALSE(step.pruning().is_waiting());
}

TEST(Pruning, StopsATrialThatGoesOnPastWhatSeemedTheLastStep) {
  PrunedStep step;
  const TrialId trial = step.start();
  step.report(trial, {poor, poor, poor});
  EXPECT_THAT(step.stopped_after(1s), IsEmpty());
  step.report(trial, {poor});
  EXPECT_THAT(step.stopped_after(0s), ElementsAre(trial));
}

TEST(Pruning, StopsAllSeedsOfAPoint) {
  PrunedStep step("seeds: 2");
  const TrialId first = step.start(0);
  const TrialId second = step.start(1);
  step.report(first, {poor});
  EXPECT_THAT(step.stopped_after(0s), IsEmpty());
  step.report(second, {poor});
  EXPECT_THAT(step.stopped_after(0s), UnorderedElementsAre(first, second));
}

}  // namespace
}  // namespace sweepq
