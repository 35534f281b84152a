#include "cli/broker/deadlock.h"

#include <vector>

#include <gtest/gtest.h>

namespace sweepq::broker {
namespace {

Stake holds(std::int64_t task, std::string_view pool, std::int64_t amount) {
  return {task, pool, 2, amount, true};
}

Stake wants(std::int64_t task, std::string_view pool, std::int64_t amount) {
  return {task, pool, 2, amount, false};
}

TEST(Deadlock, AHolderThatIsNotWaitingWillGiveBack) {
  const std::vector stakes{holds(1, "gpus", 1), holds(2, "gpus", 1), wants(2, "gpus", 1)};
  EXPECT_FALSE(would_wait_for_ever(stakes, 2));
}

TEST(Deadlock, PoolsTakenInOneOrderAlwaysDrain) {
  const std::vector stakes{holds(1, "disk", 1), holds(2, "disk", 1), wants(3, "disk", 2),
                           wants(1, "gpus", 2), wants(2, "gpus", 2)};
  EXPECT_FALSE(would_wait_for_ever(stakes, 2));
  EXPECT_FALSE(would_wait_for_ever(stakes, 3));
}

TEST(Deadlock, PoolsTakenInOppositeOrdersMayNot) {
  const std::vector stakes{holds(1, "disk", 2), holds(2, "gpus", 2), wants(1, "gpus", 1),
                           wants(2, "disk", 1)};
  EXPECT_TRUE(would_wait_for_ever(stakes, 2));
}

TEST(Deadlock, WhatIsFreeIsSavedForAnEarlierAndLargerWish) {
  const std::vector stakes{holds(1, "gpus", 1), wants(2, "gpus", 2), wants(1, "gpus", 1)};
  EXPECT_TRUE(would_wait_for_ever(stakes, 1));
}

}  // namespace
}  // namespace sweepq::broker
