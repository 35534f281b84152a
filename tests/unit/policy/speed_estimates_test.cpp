#include "policy/speed_estimates.h"

#include <gtest/gtest.h>

namespace sweepq::policy {
namespace {

TrialKind trained(const std::string& model, const std::string& fold = "1") {
  return {"train", 1, {{"model", model}, {"fold", fold}}};
}

class Estimating : public testing::Test {
 protected:
  KindRecord& record(const TrialKind& kind) {
    KindRecord& updated = table.update(kind, now += 1s);
    updated.unit = "step";
    return updated;
  }

  void measure(const TrialKind& kind, const std::string& device, double rate) {
    record(kind).on[device].alone.add(rate);
  }

  Estimate rate(const TrialKind& kind, const std::string& device) const {
    return SpeedEstimates(SpeedTable::decode(table.encode())).rate(kind, device).value();
  }

  SpeedTable table;
  TimePoint now;
};

TEST_F(Estimating, KnowsNothingOfAnotherCommand) {
  measure(trained("a"), "slow", 2);
  EXPECT_FALSE(SpeedEstimates(table).rate({"other", 1}, "slow"));
}

TEST_F(Estimating, AnUnseenTypeGivesWhatItGaveToOthers) {
  measure(trained("a"), "slow", 1);
  measure(trained("a"), "fast", 8);
  measure(trained("b"), "slow", 2);
  measure(trained("b"), "fast", 4);
  measure(trained("c"), "slow", 10);
  const Estimate guess = rate(trained("c"), "fast");
  EXPECT_FALSE(guess.is_measured);
  EXPECT_NEAR(guess.value, 40, 1e-9);
  EXPECT_LT(guess.low, 20);
  EXPECT_GT(guess.high, 80);
}

TEST_F(Estimating, AParameterIsDroppedUntilItIsSeenToMatter) {
  measure(trained("a", "1"), "slow", 10);
  measure(trained("b", "1"), "slow", 50);
  EXPECT_FALSE(rate(trained("a", "3"), "slow").is_measured);
  EXPECT_NEAR(rate(trained("a", "3"), "slow").value, 10, 1e-9);

  measure(trained("a", "2"), "slow", 10.2);
  EXPECT_TRUE(rate(trained("b", "3"), "slow").is_measured);
  EXPECT_NEAR(rate(trained("b", "3"), "slow").value, 50, 1e-9);

  measure(trained("b", "2"), "slow", 25);
  EXPECT_FALSE(rate(trained("b", "3"), "slow").is_measured);
}

TEST_F(Estimating, OneOddTrialInManyStandsApart) {
  for (int fold = 0; fold < 20; ++fold) {
    measure(trained("a", std::to_string(fold)), "slow", fold == 7 ? 2 : 10);
  }
  EXPECT_NEAR(rate(trained("a", "7"), "slow").value, 2, 1e-9);
  EXPECT_TRUE(rate(trained("a", "new"), "slow").is_measured);
  EXPECT_NEAR(rate(trained("a", "new"), "slow").value, 10, 1e-9);
}

TEST_F(Estimating, EqualSpeedSaysNothingOfMemory) {
  measure(trained("a"), "slow", 10);
  measure(trained("b"), "slow", 10);
  record(trained("a")).peak_gpu_memory_mib = 500;
  const SpeedEstimates estimates(table);
  EXPECT_EQ(estimates.peak_gpu_memory_mib(trained("a")), 500);
  EXPECT_FALSE(estimates.peak_gpu_memory_mib(trained("b")));
}

TEST_F(Estimating, AnUnseenPairIsFilledInFromThoseLikeIt) {
  const std::vector<std::string> models{"light1", "light2", "heavy1", "heavy2"};
  double alone = 1;
  for (const std::string& own : models) {
    measure(trained(own), "gpu", alone *= 2);
    for (const std::string& partner : models) {
      if (own != "light1" || partner != "heavy2") {
        const double part = partner.starts_with("heavy") ? 0.4 : 0.9;
        record(trained(own)).on["gpu"].beside[key_of(trained(partner))].add(part * alone);
      }
    }
  }
  const SpeedEstimates estimates(table);
  EXPECT_NEAR(estimates.part_kept(trained("heavy1"), trained("light1"), "gpu"), 0.9, 1e-9);
  EXPECT_NEAR(estimates.part_kept(trained("light1"), trained("heavy2"), "gpu"), 0.4, 0.05);
}

TEST_F(Estimating, AHugeSweepForgetsItsOwnKindsAndNoOthers) {
  measure({"other", 1}, "gpu", 1);
  for (int fold = 0; fold < 3000; ++fold) {
    measure(trained("a", std::to_string(fold)), "gpu", 1);
  }
  EXPECT_LE(table.records().size(), 1024U);
  EXPECT_TRUE(table.records().contains({"other", 1}));
  EXPECT_TRUE(table.records().contains(trained("a", "2999")));
}

}  // namespace
}  // namespace sweepq::policy
