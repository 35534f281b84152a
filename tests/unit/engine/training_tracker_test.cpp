#include "engine/training_tracker.h"

#include <cmath>

#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;

/// A trial whose attempts are each stopped, and whose record goes through the store's encoding.
class TrackedTrial {
 public:
  explicit TrackedTrial(const std::string& objective = "loss")
      : step_(step_of("command: t\nminimize: " + objective)) {}

  /// A report comes each second, after a start of ten.
  const TrainingRecord& attempt(const std::vector<SeriesPoint>& reports,
                                std::optional<StepSpan> progress = std::nullopt) {
    TrainingTracker tracker(step_, record_, /*is_told_to_resume=*/true);
    if (progress) {
      tracker.note_progress(*progress);
    }
    Duration now = 10s;
    for (const SeriesPoint& report : reports) {
      tracker.add_report(report);
      tracker.note_time(now += 1s);
    }
    const Outcome outcome{.cause = Cause::stop, .ended = TimePoint{now}};
    record_ = decode_training(encode_training(tracker.final_record(outcome)), {}, step_);
    return record_;
  }

 private:
  Step step_;
  TrainingRecord record_;
};

TEST(TrainingTracker, TheFirstEpochIsOneHoweverTheScriptCounts) {
  for (const double first : {0.0, 1.0}) {
    TrackedTrial trial;
    trial.attempt({{first, 9}});
    const TrainingRecord& record = trial.attempt({{first + 1, 8}}, StepSpan{first, first + 1});

    EXPECT_THAT(record.curve, ElementsAre(CurveSample{1, 9}, CurveSample{2, 8}));
    EXPECT_EQ(record.steps_spent, 2);
    EXPECT_EQ(record.resumes, 1);
  }
}

TEST(TrainingTracker, RepeatedStepsAreChargedAndLeftOffTheCurve) {
  TrackedTrial trial;
  trial.attempt({{1, 9}, {2, 8}, {3, 7}});
  const TrainingRecord& record = trial.attempt({{3, 7.5}, {4, 6}});

  EXPECT_THAT(record.curve, ElementsAre(CurveSample{1, 9}, CurveSample{2, 8}, CurveSample{3, 7},
                                        CurveSample{4, 6}));
  EXPECT_EQ(record.steps_spent, 5);
  EXPECT_EQ(record.launch_seconds, 11);
}

TEST(TrainingTracker, ACurveIsSampledAsIfItHadNeverBeenPaused) {
  TrackedTrial trial;
  std::vector<CurveSample> all;
  for (int step = 1; step < 50; ++step) {
    all.push_back({static_cast<double>(step), 1.0 / step});
    EXPECT_EQ(trial.attempt({{step, 1.0 / step}}).curve, sample_curve(all));
  }
}

TEST(TrainingTracker, ReportsWithoutStepsAreCountedOnUnlessTheyStartAgain) {
  TrackedTrial trial;
  trial.attempt({{.value = 9}, {.value = 8}});
  EXPECT_EQ(trial.attempt({{.value = 7}}).steps, 3);

  const TrainingRecord& record = trial.attempt({{.value = 9}});
  EXPECT_EQ(record.steps, 1);
  EXPECT_EQ(record.steps_spent, 4);
  EXPECT_EQ(record.restarts, 1);
}

TEST(TrainingTracker, ProgressCountsTheStepsBetweenRareReports) {
  const TrainingRecord record = TrackedTrial().attempt({{4, 9}}, StepSpan{0, 6});

  EXPECT_THAT(record.curve, ElementsAre(CurveSample{5, 9}));
  EXPECT_EQ(record.steps_spent, 7);
}

TEST(TrainingTracker, AnAggregateCoversEarlierAttempts) {
  for (const auto& [objective, expected] :
       {std::pair("min(loss)", 2), std::pair("mean(loss, 2)", 4), std::pair("loss", 6)}) {
    TrackedTrial trial(objective);
    trial.attempt({{1, 9}, {2, 2}});

    EXPECT_EQ(trial.attempt({{3, 6}}).value(), expected) << objective;
  }
}

TEST(TrainingTracker, ADivergedTrialHasNoValue) {
  const TrainingRecord record = TrackedTrial().attempt({{1, 9}, {2, NAN}});

  EXPECT_TRUE(std::isnan(record.value()));
  EXPECT_EQ(record.steps_spent, 2);
}

}  // namespace
}  // namespace sweepq
