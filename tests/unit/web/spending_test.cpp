#include "web/spending.h"

#include <vector>

#include <gtest/gtest.h>

namespace sweepq::web {
namespace {

AttemptEntry attempt_of(std::uint64_t trial, int from_hour, std::optional<int> to_hour,
                        Placement placement) {
  const auto at = [](int hour) { return TimePoint(std::chrono::hours(hour)); };
  return {.attempt = {TrialId{trial}, 1},
          .placement = std::move(placement),
          .started = at(from_hour),
          .ended = to_hour ? std::optional(at(*to_hour)) : std::nullopt};
}

Spending spending_of(const std::vector<AttemptEntry>& attempts, double gpus_asked = 0) {
  ResultSet set{.layout = {.gpus = gpus_asked}};
  for (const std::uint64_t trial : {1, 2}) {
    set.results.push_back({.row = {.trial = TrialId{trial}}});
  }
  return {set, attempts, TimePoint(std::chrono::hours(10))};
}

TEST(Spending, CountsWhatRunningTrialsHaveUsedWhenOneEnds) {
  const Placement two{.gpus = {{}, {}}};
  const Placement half{.gpus = {{.share = whole_gpu / 2}}};
  const Spending spending =
      spending_of({attempt_of(1, 0, 1, two), attempt_of(1, 3, 4, two),
                   attempt_of(2, 2, std::nullopt, half), attempt_of(/*trial=*/3, 0, 9, two)});
  EXPECT_TRUE(spending.counts_gpus());
  EXPECT_DOUBLE_EQ(spending.hours_until_end_of(TrialId{1}), 5);
  EXPECT_DOUBLE_EQ(spending.hours(), 8);
}

TEST(Spending, GoesByTheRequestInAQueueAndByTrialsWithoutGpus) {
  const std::vector attempts{attempt_of(1, 0, 3, {.job = "17"})};
  EXPECT_DOUBLE_EQ(spending_of(attempts, 4).hours(), 12);
  EXPECT_FALSE(spending_of(attempts).counts_gpus());
  EXPECT_DOUBLE_EQ(spending_of(attempts).hours(), 3);
}

}  // namespace
}  // namespace sweepq::web
