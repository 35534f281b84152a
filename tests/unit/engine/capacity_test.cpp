#include "engine/capacity.h"

#include <gtest/gtest.h>

namespace sweepq {
namespace {

TEST(Shortage, OfTimeNamesALengthOnlyIfOneIsKnown) {
  EXPECT_EQ(describe(Shortage{Shortage::Kind::time, Duration(2h).count()}),
            "it needs 2h00m, and no host has that long left");
  EXPECT_EQ(describe(Shortage{Shortage::Kind::time, 0}), "the hosts that suit it are about to end");
}

}  // namespace
}  // namespace sweepq
