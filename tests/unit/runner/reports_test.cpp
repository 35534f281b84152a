// What counts as a report, which source wins, and what is worked out from a series.

#include <cmath>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "runner/metric_reader.h"
#include "runner/resumption.h"
#include "runner/trial_metrics.h"
#include "support/scratch_folder.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Values = std::vector<double>;

Values values_of(std::span<const SeriesPoint> points) {
  Values values;
  for (const SeriesPoint& point : points) {
    values.push_back(point.value);
  }
  return values;
}

/// An attempt whose `acc` is followed.
class Attempt {
 public:
  explicit Attempt(const std::string& counter = "")
      : reader_(files_, {folder_.path()}, query_with(counter), "acc") {}

  void print(std::string_view text) const { try_append(files_.log(), text); }
  void report(std::string_view line) const { try_append(files_.metrics_file(), line); }
  void log(std::string_view source, int step, double value, std::string_view name = "acc") const {
    try_append(files_.logged_file(),
               fmt::format(R"({{"source":"{}","step":{},"values":{{"{}":{}}}}})"
                           "\n",
                           source, step, name, value));
  }
  void log(std::string_view lines) const { try_append(files_.logged_file(), lines); }
  void draw(std::string_view label, int done, double value) const {
    print(fmt::format("\r{}{}%|###  | {}/10 [00:01<00:01, 4.10it/s, acc={}]", label, 10 * done,
                      done, value));
  }

  void exit_for(Cause cause) const { files_.write_exit({.cause = cause, .exit_code = 0}); }

  SeriesUpdate update() {
    print("\n");
    reader_.read(/*has_ended=*/false);
    return reader_.take_series();
  }
  Values heard() { return values_of(update().points); }

  Metrics end() {
    reader_.read(/*has_ended=*/true);
    return reader_.latest();
  }
  Series series() {
    end();
    return reader_.series("acc");
  }
  Values values() { return values_of(series().held()); }

 private:
  static MetricQuery query_with(const std::string& counter) {
    std::vector<MetricSpec> metrics{{"max(acc)"}, {"min(acc)"}, {"mean(acc, 2)"}};
    if (!counter.empty()) {
      metrics.push_back({counter});
    }
    return {metrics, counter};
  }

  ScratchFolder folder_;
  AttemptFolder files_{folder_.path()};
  MetricReader reader_;
};

std::string place_of(const Peak& peak) {
  return fmt::format("{} {}", peak.counter, peak.step);
}

Series series_of(int first_step, const Values& values) {
  Series series;
  series.counter = "epoch";
  for (const double value : values) {
    series.shorten(Series::usual_length);
    series.push_back({first_step++, value});
  }
  return series;
}

TEST(Aggregate, HasOneSpelling) {
  EXPECT_EQ(parse_aggregate("mean( val/acc,3 )").value().name(), "mean(val/acc, 3)");
  EXPECT_EQ(parse_aggregate("max(metrics/mAP50(B))").value().metric, "metrics/mAP50(B)");
  for (const char* other : {"acc", "mAP50(B)", "max()", "max(a, b)", "max(min(a))", "mean(a)",
                            "mean(a, 0)", "mean(a, 1.5)", "mean(a, 1001)", "max(a) - min(a)"}) {
    EXPECT_FALSE(parse_aggregate(other)) << other;
  }
}

TEST(Aggregate, IsFirstReachedAtAnEpochAStepOrAReport) {
  for (const auto& [word, place] : {std::pair("epoch", "epoch 20"), std::pair("step", "step 20"),
                                    std::pair("size", "report 2")}) {
    Attempt attempt;
    attempt.print(
        fmt::format("{0}: 10, acc: 0.25\n{0}: 20, acc: 1\n{0}: 30, acc: 1\n"
                    "{0}: 40, acc: 0.5\n",
                    word));
    const Metrics metrics = attempt.end();
    EXPECT_EQ(metrics,
              (Metrics{{"acc", 0.5}, {"max(acc)", 1}, {"min(acc)", 0.25}, {"mean(acc, 2)", 0.75}}));
    EXPECT_EQ(place_of(metrics.peaks.at("max(acc)")), place);
  }
}

TEST(Aggregate, KeepsThePeakOfATrialThatDiverges) {
  Attempt attempt;
  attempt.print("acc: 0.5\nacc: inf\nacc: nan\n");
  const Metrics metrics = attempt.end();
  EXPECT_EQ(metrics.at("max(acc)"), 0.5);
  EXPECT_TRUE(std::isnan(metrics.at("mean(acc, 2)")));
}

TEST(Series, RemembersItsPeakInBoundedMemory) {
  Values values(100'000, 0.5);
  values[7] = 0.9;
  Series series = series_of(1, {0.1, 0.2});
  series.continue_with(series_of(3, values));
  EXPECT_EQ(series.size(), 100'002U);
  EXPECT_LE(series.held().size(), 2 * Series::usual_length);
  EXPECT_EQ(place_of(series.peak({Aggregate::Kind::max}).value()), "epoch 10");
  EXPECT_EQ(series.peak({Aggregate::Kind::min}).value().value, 0.1);
}

TEST(Series, LosesWhatCameAfterTheCheckpointThatAnAttemptGoesBackTo) {
  Series series = series_of(1, {1, 2, 9, 4});
  series.continue_with(series_of(3, {3, 5}));
  EXPECT_THAT(values_of(series.held()), ElementsAre(1, 2, 3, 5));
  series.continue_with(series_of(1, {6}));  // This one counts anew.
  EXPECT_THAT(values_of(series.held()), ElementsAre(1, 2, 3, 5, 6));
}

TEST(Series, OfEarlierAttemptsAreNotReadFromTheirLogsAgain) {
  const ScratchFolder root;
  const Workspace workspace(root.path());
  const MetricQuery query(std::vector<MetricSpec>{{"max(acc)"}, {"mean(acc, 2)"}}, "");
  const auto log_of = [&](int number) {
    make_folders(workspace.attempt_dir({TrialId{1}, number}));
    return AttemptFolder(workspace.attempt_dir({TrialId{1}, number})).log();
  };
  std::string early = "step 1 acc: 0.9\nstep 2 acc: nan\n";
  for (int step = 3; step <= 5000; ++step) {
    early += fmt::format("step {} acc: 0.25\n", step);
  }
  try_append(log_of(1), early);
  try_append(log_of(2), "step 5001 acc: 0.5\nstep 5002 acc: 1\n");
  try_append(log_of(3), "step 5002 acc: 0.75\n");
  EXPECT_EQ(extend_trial_metrics(workspace, {TrialId{1}, 2}, query, 7).at("max(acc)"), 1);
  fs::remove(log_of(1));

  const Metrics metrics = extend_trial_metrics(workspace, {TrialId{1}, 3}, query, 7);

  EXPECT_EQ(metrics, (Metrics{{"acc", 0.75}, {"max(acc)", 0.9}, {"mean(acc, 2)", 0.625}}));
  EXPECT_EQ(place_of(metrics.peaks.at("max(acc)")), "step 1");
  EXPECT_EQ(extend_trial_metrics(workspace, {TrialId{1}, 3}, query, 8).at("max(acc)"), 0.75);
}

TEST(Redraws, AreOneReportThatWaitsForTheNextEpoch) {
  Attempt attempt;
  attempt.draw("Epoch 0: ", 10, 0.5);
  attempt.draw("Epoch 0: ", 0, 0.5);
  EXPECT_THAT(attempt.heard(), IsEmpty());
  for (int done = 0; done <= 10; ++done) {
    attempt.draw("Epoch 1: ", done, 0.5);
  }
  EXPECT_THAT(attempt.heard(), ElementsAre(0.5));
  attempt.draw("Epoch 1: ", 10, 0.75);
  attempt.draw("Epoch 2: ", 3, 0.75);
  EXPECT_THAT(attempt.heard(), ElementsAre(0.75));
  EXPECT_THAT(attempt.values(), ElementsAre(0.5, 0.75));
}

TEST(Redraws, OfKerasGoWithTheEpochAboveThem) {
  Attempt attempt;
  attempt.print(
      "Epoch 1/2\n\r1/2 [=>..] - ETA: 1s - acc: 0.99\r2/2 [====] - 1s 9ms/step - acc: 0.7\n"
      "Epoch 2/2\n");
  EXPECT_THAT(attempt.heard(), ElementsAre(0.7));
  attempt.print("\r1/2 [=>..] - ETA: 1s - acc: 0.1\r2/2 [====] - 1s 9ms/step - acc: 0.6\n");
  EXPECT_THAT(attempt.values(), ElementsAre(0.7, 0.6));
  EXPECT_EQ(place_of(attempt.end().peaks.at("max(acc)")), "epoch 1");
}

TEST(Redraws, StartANewReportWhenTheBarStartsAgain) {
  Attempt attempt;
  for (const double last : {0.5, 0.75, 0.75}) {
    attempt.draw("", 1, 0.99);
    attempt.draw("", 10, last);
  }
  EXPECT_THAT(attempt.values(), ElementsAre(0.5, 0.75, 0.75));
}

TEST(Redraws, AreNoReportIfTheAttemptWasStoppedWithinTheBar) {
  for (const auto& [cause, values] :
       {std::pair(Cause::stop, Values{0.5}), std::pair(Cause::exit, Values{0.5, 0.99})}) {
    Attempt attempt;
    attempt.draw("", 1, 0.25);
    attempt.draw("", 10, 0.5);
    attempt.draw("", 2, 0.99);
    attempt.exit_for(cause);
    EXPECT_EQ(attempt.values(), values);
  }
}

TEST(Redraws, OfTheOnlyBarAreTheSeries) {
  Attempt attempt;
  int done = 0;
  for (const double value : {0.5, 0.9, 0.9, 0.7}) {
    attempt.draw("", done, value);
    attempt.draw("", ++done, value);
  }
  EXPECT_EQ(attempt.update().basis, SeriesUpdate::Basis::redraws);
  EXPECT_THAT(attempt.values(), ElementsAre(0.5, 0.9, 0.9, 0.7));
}

TEST(Redraws, YieldToALineForEachEpoch) {
  Attempt attempt;
  for (const double value : {0.5, 0.75, 0.625}) {
    attempt.draw("", 1, 0.99);
    attempt.draw("", 10, 0.98);
    attempt.print(fmt::format("\nacc: {}\n", value));
  }
  EXPECT_THAT(attempt.values(), ElementsAre(0.5, 0.75, 0.625));
}

TEST(Ranks, MakeOneReportEvenIfOneLags) {
  Attempt attempt;
  for (const int epoch : {1, 2, 1, 3, 2, 3}) {
    attempt.print(fmt::format("epoch: {}, acc: {}\n", epoch, std::min(epoch, 2)));
  }
  EXPECT_THAT(attempt.values(), ElementsAre(1, 2, 2));
}

TEST(Ranks, LeaveItToTheLowestIfTheyAreNamed) {
  Attempt attempt;
  attempt.print("[rank1]: acc: 9\n[rank0]: acc: 1\n[rank0]: acc: 1\n[rank1]: acc: 8\n");
  EXPECT_THAT(attempt.values(), ElementsAre(1, 1));
}

TEST(Ranks, ShowInHowOftenEachValueComesIfThereIsNoStep) {
  Attempt attempt;
  attempt.print("acc: 1\nacc: 1\nacc: 1\nacc: 1\nacc: 2\n");
  EXPECT_EQ(attempt.update().basis, SeriesUpdate::Basis::repeats);
  attempt.print("acc: 2\nacc: 3\n");
  const SeriesUpdate update = attempt.update();
  EXPECT_TRUE(update.replaces_earlier && update.basis == SeriesUpdate::Basis::distinct);
  EXPECT_THAT(values_of(update.points), ElementsAre(1, 1, 2, 3));
  attempt.print("acc: 3\nacc: 3\nacc: 3\n");
  EXPECT_THAT(attempt.values(), ElementsAre(1, 1, 2, 3, 3));
}

TEST(Ranks, AreNotSeenInAPlateau) {
  for (const Values& values : {Values{1, 1, 1, 1}, Values{1, 1, 2, 2}, Values{1, 1, 2, 2, 3, 4}}) {
    Attempt attempt;
    for (const double value : values) {
      attempt.print(fmt::format("acc: {}\n", value));
    }
    EXPECT_EQ(attempt.values(), values);
  }
}

TEST(Settings, DoNotCountAsProgress) {
  Attempt attempt("epoch");
  attempt.print("epoch: 50\nlr: 0.1\nseed: 3\nacc: 0.5\n");
  EXPECT_FALSE(attempt.end().contains("epoch"));
  EXPECT_EQ(attempt.series().back().step, std::nullopt);
}

TEST(Logger, WinsOverTheOutputAndLosesToTheScriptsOwnWord) {
  Attempt attempt;
  attempt.print("acc: 0.83\n");
  attempt.log("tensorboard", 40, 0.8312, "Acc");
  EXPECT_THAT(attempt.heard(), ElementsAre(0.8312));
  attempt.report("{\"acc\": 2}\n");
  EXPECT_EQ(attempt.end().at("acc"), 2);
}

TEST(Logger, ReplacesWhatThePrunerHasHeardFromTheOutput) {
  Attempt attempt;
  attempt.print("acc: 83\nacc: 84\n");
  EXPECT_EQ(attempt.update().basis, SeriesUpdate::Basis::printed);
  attempt.log("csv", 1, 0.83);
  attempt.log("csv", 2, 0.84);
  const SeriesUpdate update = attempt.update();
  EXPECT_THAT(values_of(update.points), ElementsAre(0.83, 0.84));
  EXPECT_TRUE(update.replaces_earlier && update.differs_from_printed);
}

TEST(Logger, CountsOnceBesideAnotherThatRecordsTheSame) {
  Attempt attempt;
  for (const int step : {1, 2, 3}) {
    attempt.log("tensorboard", step, static_cast<float>(step / 10.0));
    attempt.log("csv", step, step / 10.0);
    attempt.log("csv", step, step / 10.0);  // From another rank.
    EXPECT_THAT(attempt.heard(), ElementsAre(step / 10.0));
  }
}

TEST(Logger, IsWaitedForByOneReportAndThenFollowedByTheOutput) {
  Attempt attempt;
  attempt.print("acc: 0.11\nacc: 0.22\n");
  attempt.log("csv", 1, 0.111);
  EXPECT_THAT(attempt.heard(), ElementsAre(0.111));
  attempt.log("csv", 2, 0.222);
  attempt.print("acc: 0.33\nacc: 0.44\n");
  EXPECT_THAT(attempt.heard(), ElementsAre(0.222, 0.33));
  attempt.log("csv", 3, 0.333);
  EXPECT_THAT(attempt.heard(), IsEmpty());
  EXPECT_THAT(attempt.values(), ElementsAre(0.111, 0.222, 0.333, 0.44));
}

TEST(Logger, KeepsItsDigitsWhenTheLastValueIsPrintedAgain) {
  Attempt attempt;
  attempt.print("acc: 0.11\nacc: 0.22\nacc: 0.22\n");
  attempt.log("csv", 1, 0.111);
  attempt.log("csv", 2, 0.216);
  EXPECT_THAT(attempt.values(), ElementsAre(0.111, 0.216));
}

TEST(Logger, ThatHasOnlyTheFinalResultLeavesTheSeriesToTheOutput) {
  Attempt attempt;
  attempt.print("acc: 0.5\nacc: 0.9\nacc: 0.71\n");
  attempt.log("mlflow", 0, 0.7125);
  EXPECT_THAT(attempt.heard(), ElementsAre(0.5, 0.9, 0.71));
  EXPECT_THAT(attempt.values(), ElementsAre(0.5, 0.9, 0.7125));
}

TEST(Logger, GivesItsStepToACounterThatItFits) {
  for (const auto& [counter, step] : {std::pair("global_step", 500), std::pair("epoch", 1)}) {
    Attempt attempt(counter);
    attempt.log("tensorboard", step, 0.5);
    EXPECT_EQ(attempt.series().back().step, step);
    EXPECT_EQ(attempt.end().at(counter), step);
  }
}

TEST(Logger, MayHaveDamagedLinesAndValuesThatAreNotFinite) {
  Attempt attempt;
  attempt.log(R"([1]
{"source":3,"values":{"acc":1}}
{"source":"csv","step":[],"values":{"acc":"-inf","text":"none","list":[1]}}
{"source":"csv","values":{"acc":2)");
  EXPECT_THAT(attempt.values(), ElementsAre(-HUGE_VAL));
}

TEST(Logger, ShowsThatASilentScriptHasResumed) {
  const ScratchFolder root;
  const Workspace workspace(root.path());
  const auto run_attempt = [&](int number, int step, double value) {
    const AttemptId attempt{TrialId{1}, number};
    const AttemptFolder folder(workspace.attempt_dir(attempt));
    make_folders(folder.path());
    if (number > 1) {
      write_handover(workspace, attempt, {.is_told_to_resume = false});
    }
    try_append(
        folder.logged_file(),
        fmt::format(R"({{"source":"csv","step":{},"values":{{"acc":{}}}}})", step, value) + '\n');
    const MetricQuery query(std::vector<MetricSpec>{{"max(acc)"}}, "");
    return read_trial_metrics(workspace, attempt, query, /*has_ended=*/true).at("max(acc)");
  };
  EXPECT_EQ(run_attempt(1, 10, 0.9), 0.9);
  EXPECT_EQ(run_attempt(2, 20, 0.5), 0.9);
  EXPECT_EQ(run_attempt(3, 10, 0.4), 0.4);
}

TEST(Name, KeepsItsEpochsBeforeAFinalTest) {
  for (const char* epochs : {"acc: 0.5\nacc: 0.9\n", "epoch 1 acc: 0.5\nepoch 2 acc: 0.9\n"}) {
    Attempt attempt;
    attempt.print(epochs);
    const int fit = attempt.update().fit;
    attempt.print("test acc: 0.7\n");
    const SeriesUpdate update = attempt.update();
    EXPECT_FALSE(update.replaces_earlier);
    EXPECT_EQ(update.fit, fit);
    EXPECT_THAT(update.points, IsEmpty());
    EXPECT_THAT(attempt.values(), ElementsAre(0.5, 0.9, 0.7));
  }
}

TEST(Name, PrunesByTheTrainingIfThereIsOnlyAFinalTest) {
  Attempt attempt;
  attempt.print("train acc: 0.5\ntrain acc: 0.9\ntest acc: 0.7\n");
  EXPECT_THAT(attempt.heard(), ElementsAre(0.5, 0.9));
  EXPECT_THAT(attempt.values(), ElementsAre(0.7));
}

TEST(Name, MeansATestThatComesInEachEpoch) {
  Attempt attempt;
  attempt.print("epoch 1 acc: 0.8\nepoch 1 acc: 0.9\ntest acc: 0.5\n");
  EXPECT_THAT(attempt.heard(), ElementsAre(0.8, 0.9));
  attempt.print("epoch 2 acc: 1\ntest acc: 0.6\n");
  const SeriesUpdate update = attempt.update();
  EXPECT_TRUE(update.replaces_earlier);
  EXPECT_THAT(values_of(update.points), ElementsAre(0.5, 0.6));
}

TEST(Name, MeansOnlyTheTestAfterASingleEpoch) {
  Attempt attempt;
  attempt.print("epoch 1 acc: 0.8\nepoch 1 acc: 0.9\ntest acc: 0.5\n");
  EXPECT_THAT(attempt.values(), ElementsAre(0.5));
}

TEST(Name, KeepsItsValueAmongHundredsOfLongerNames) {
  Attempt attempt;
  attempt.print("acc: 0.5\n");
  for (int index = 0; index < 300; ++index) {
    attempt.print(fmt::format("bird{} acc: 0.1\n", index));
  }
  EXPECT_THAT(attempt.values(), ElementsAre(0.5));
}

TEST(Name, ThatFitsSeveralSeriesMeansNone) {
  Attempt attempt;
  attempt.print("Top-1 acc: 0.7\n");
  EXPECT_THAT(attempt.heard(), ElementsAre(0.7));
  attempt.print("Top-5 acc: 0.9\n");
  EXPECT_TRUE(attempt.update().replaces_earlier);
  EXPECT_THAT(attempt.end(), IsEmpty());
}

}  // namespace
}  // namespace sweepq
