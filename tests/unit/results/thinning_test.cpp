#include "results/thinning.h"

#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

namespace sweepq {
namespace {

using testing::Contains;

std::vector<CurvePoint> decay(int count) {
  std::vector<CurvePoint> points;
  for (int step = 0; step < count; ++step) {
    points.push_back({static_cast<double>(step), 1 / std::sqrt(step + 1)});
  }
  return points;
}

TEST(Thinning, LeavesAShortCurveAlone) {
  EXPECT_EQ(thin_curve(decay(100), 100), decay(100));
  EXPECT_TRUE(thin_curve({}, 4).empty());
}

TEST(Thinning, KeepsTheEndsAndSpikesOfOnePointInOrder) {
  std::vector<CurvePoint> points = decay(1'000'000);
  points[123'457].y = 50;
  points[123'458].y = -50;
  points[999'998].y = 7;

  const std::vector<CurvePoint> thin = thin_curve(points, 500);

  EXPECT_LE(thin.size(), 500);
  EXPECT_GE(thin.size(), 490);
  EXPECT_EQ(thin.front(), points.front());
  EXPECT_EQ(thin.back(), points.back());
  for (const std::size_t spike : {123'457, 123'458, 999'998}) {
    EXPECT_THAT(thin, Contains(points[spike]));
  }
  EXPECT_EQ(std::ranges::adjacent_find(thin, std::greater_equal(), &CurvePoint::x), thin.end());
}

TEST(Thinning, KeepsSparsePointsBesideACrowd) {
  std::vector<CurvePoint> points = decay(10'000);
  const std::vector<CurvePoint> late{{1e6, 3}, {2e6, 4}, {3e6, 5}};
  points.insert(points.end(), late.begin(), late.end());
  EXPECT_THAT(thin_curve(points, 100), testing::IsSupersetOf(late));
}

}  // namespace
}  // namespace sweepq
