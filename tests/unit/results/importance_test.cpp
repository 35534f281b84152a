#include "results/importance.h"

#include <cmath>
#include <functional>
#include <numbers>

#include <gmock/gmock.h>

#include "base/random.h"

namespace sweepq {
namespace {

using testing::DoubleNear;
using testing::Pointwise;
using Inputs = std::vector<double>;

struct Sample {
  std::vector<Factor> factors;
  std::vector<double> outcomes;

  Importance importance() const { return estimate_importance(factors, outcomes).value(); }
};

/// Each input is uniform from 0 to 1.
Sample sample_of(const std::function<double(const Inputs&)>& function, std::size_t inputs,
                 int trials) {
  Random random(7);
  Sample sample{.factors = std::vector<Factor>(inputs)};
  for (int trial = 0; trial < trials; ++trial) {
    Inputs values;
    for (Factor& factor : sample.factors) {
      values.push_back(factor.values.emplace_back(random.uniform()));
    }
    sample.outcomes.push_back(function(values));
  }
  return sample;
}

double linear(const Inputs& x) {
  return (3 * x[0]) + (2 * x[1]) + x[2];
}

TEST(Importance, OfALinearFunctionGoesByItsSquaredSlopes) {
  const Importance found = sample_of(linear, 4, 1000).importance();
  EXPECT_THAT(found.effects, Pointwise(DoubleNear(0.05), Inputs{9.0 / 14, 4.0 / 14, 1.0 / 14, 0}));
  EXPECT_GT(found.fit, 0.9);
}

// Its third input matters only together with the first. The total effects are known exactly.
TEST(Importance, FindsTheInteractionInIshigamisFunction) {
  const auto ishigami = [](Inputs x) {
    for (double& one : x) {
      one = std::numbers::pi * ((2 * one) - 1);
    }
    return (std::sin(x[0]) * (1 + (0.1 * std::pow(x[2], 4)))) + (7 * std::pow(std::sin(x[1]), 2));
  };
  EXPECT_THAT(sample_of(ishigami, 3, 2000).importance().effects,
              Pointwise(DoubleNear(0.08), Inputs{0.558, 0.442, 0.244}));
}

TEST(Importance, HasTheOrderRightAfterThirtyTrials) {
  const Inputs effects = sample_of(linear, 4, 30).importance().effects;
  EXPECT_GT(effects[0], effects[1]);
  EXPECT_GT(effects[1], effects[3]);
  EXPECT_LT(effects[3], 0.1);
}

TEST(Importance, DoesNotDependOnAParametersScale) {
  Sample sample = sample_of(linear, 3, 100);
  const Inputs before = sample.importance().effects;
  for (double& value : sample.factors[0].values) {
    value = std::pow(10, 6 * value);
  }
  EXPECT_EQ(sample.importance().effects, before);
}

TEST(Importance, TakesCategoriesInAnyOrder) {
  const auto category = [](double value) { return std::floor(20 * value); };
  Sample sample =
      sample_of([&](const Inputs& x) { return std::fmod(category(x[0]), 2) + x[1]; }, 3, 300);
  sample.factors[0].is_categorical = true;
  for (double& value : sample.factors[0].values) {
    value = category(value);
  }
  EXPECT_THAT(sample.importance().effects, Pointwise(DoubleNear(0.06), Inputs{0.75, 0.25, 0}));
}

TEST(Importance, IsNotTakenOverByOneDivergedTrial) {
  Sample sample = sample_of(linear, 4, 300);
  sample.outcomes[5] = 1e200;
  const Inputs effects = sample.importance().effects;
  EXPECT_NEAR(effects[0], 9.0 / 14, 0.1);
  EXPECT_LT(effects[3], 0.1);
}

TEST(Importance, AdmitsThatNoiseFitsNothing) {
  Random noise(1);
  EXPECT_LT(sample_of([&](const Inputs&) { return noise.normal(); }, 3, 200).importance().fit, 0.1);
}

TEST(Importance, NeedsSomeTrialsThatDiffer) {
  const Sample few = sample_of(linear, 3, least_trials_for_importance - 1);
  const Sample flat = sample_of([](const Inputs&) { return 1; }, 3, 50);
  EXPECT_FALSE(estimate_importance(few.factors, few.outcomes));
  EXPECT_FALSE(estimate_importance(flat.factors, flat.outcomes));
}

}  // namespace
}  // namespace sweepq
