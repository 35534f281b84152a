#include "search/learning_curves.h"

#include <cmath>

#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

using Samples = std::vector<CurveSample>;

TEST(LearningCurve, KeepsItsStartAndItsEnd) {
  Samples reports;
  for (int step = 1; step <= 50; ++step) {
    reports.push_back({static_cast<double>(step), 1});
  }
  std::vector<double> steps;
  for (const CurveSample& sample : sample_curve(reports)) {
    steps.push_back(sample.step);
  }
  EXPECT_THAT(steps, ElementsAre(1, 2, 3, 4, 6, 9, 13, 19, 28, 42, 50));
  EXPECT_EQ(sample_curve({{1, 5}, {1, 4}, {2, NAN}, {NAN, 1}, {3, 2}}), (Samples{{1, 5}, {3, 2}}));
}

TEST(LearningCurve, IsStraightBetweenItsSamples) {
  const Samples curve{{2, 10}, {6, 2}};
  EXPECT_EQ(value_at(curve, 1), 10);
  EXPECT_EQ(value_at(curve, 3), 8);
  EXPECT_EQ(value_at(curve, 7), 2);
}

TEST(PrunedPoint, IsTakenToGoOnLikeTheNearestThatGotFurther) {
  const Step step = step_of(
      "command: t {args}\nparams: {x: {uniform: [0, 1]}}\nsearch: {method: random, trials: 1}");
  const Samples falling{{1, 20}, {9, 10}};
  const Samples rising{{1, 20}, {9, 25}};
  const Samples behind{{1, 21}};
  const Samples ahead{{1, 15}};
  std::vector<Result> results{{{0.1}, 21, true, behind},
                              {{0.9}, 21, true, behind},
                              {{0.3}, 15, true, ahead},
                              {{0.2}, 10, false, falling},
                              {{0.8}, 25, false, rising}};
  estimate_final_losses(Axes(step.space), results);
  EXPECT_DOUBLE_EQ(results[0].loss, 14);
  EXPECT_DOUBLE_EQ(results[1].loss, 26);
  EXPECT_EQ(results[2].loss, 10);
  EXPECT_EQ(results[3].loss, 10);
  EXPECT_EQ(results[4].loss, 25);
}

TEST(Measurements, HaveTheSameProgressWhateverTheStepsCount) {
  const auto at = [](double progress) {
    return Field(&Measurement::progress, DoubleNear(progress, 1e-9));
  };
  for (const auto& [first, stride] : {std::pair{1.0, 1.0}, {0.0, 1.0}, {500.0, 500.0}}) {
    const Samples full{{first, 4}, {first + stride, 3}, {first + (3 * stride), 1}};
    const Samples pruned{{first, 5}};
    std::vector<Result> results{{{0.1}, 1, false, full}};
    EXPECT_THAT(measurements_along_curves(results), IsEmpty());
    results.push_back({{0.2}, 5, true, pruned});
    EXPECT_THAT(measurements_along_curves(results), ElementsAre(at(1), at(0.5), at(0), at(0)));
  }
}

}  // namespace
}  // namespace sweepq
