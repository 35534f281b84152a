#include "results/timeline.h"

#include <gmock/gmock.h>

namespace sweepq {
namespace {

using testing::ElementsAre;

TEST(Timeline, ShowsWhenEachGpuIdled) {
  const std::vector<Stay> stays{{2, {0}, {50, 80}}, {1, {0}, {10, 30}}};
  const std::vector<TrackView> tracks = lay_out_timeline(stays, 2, {0, 100}, 100);
  EXPECT_THAT(tracks[0].gaps, ElementsAre(Period{0, 10}, Period{30, 50}, Period{80, 100}));
  EXPECT_EQ(tracks[0].busy_seconds, 50);
  EXPECT_THAT(tracks[1].gaps, ElementsAre(Period{0, 100}));
  EXPECT_EQ(tracks[1].busy_seconds, 0);
}

TEST(Timeline, TellsARestartFromAMove) {
  const std::vector<Stay> stays{
      {1, {0}, {0, 10}}, {1, {0}, {12, 20}}, {1, {0}, {20, 30}}, {1, {1}, {30, 40}}};
  const std::vector<TrackView> tracks = lay_out_timeline(stays, 2, {11, 40}, 100);
  ASSERT_EQ(tracks[0].bars.size(), 2);
  EXPECT_EQ(tracks[0].bars[0].restarts, 1);  // Though what it follows is out of sight.
  EXPECT_EQ(tracks[0].bars[1].restarts, 0);  // It never left.
  EXPECT_EQ(tracks[1].bars.at(0).moves, 1);
  EXPECT_EQ(tracks[1].bars.at(0).restarts, 0);
}

TEST(Timeline, StacksThoseThatShareAGpuAndCountsItBusyOnce) {
  const std::vector<Stay> stays{{1, {0}, {0, 60}}, {2, {0}, {10, 20}}, {3, {0}, {30, 200}}};
  const TrackView track = lay_out_timeline(stays, 1, {0, 100}, 100).front();
  EXPECT_EQ(track.rows, 2);
  EXPECT_EQ(track.bars[1].row, 1);
  EXPECT_EQ(track.bars[2].row, 1);
  EXPECT_EQ(track.busy_seconds, 100);
}

TEST(Timeline, TheLatestSpellFollowsAPauseThatWouldDwarfIt) {
  EXPECT_EQ(start_of_latest_spell({{90'000, 90'100}, {0, 100}, {90'200, 90'300}}), 90'000);
  EXPECT_EQ(start_of_latest_spell({{0, 100}, {400, 410}}), 0);
  EXPECT_EQ(start_of_latest_spell({{0, 100}, {2000, 9000}}), 0);
  EXPECT_EQ(start_of_latest_spell({{0, 90'050}, {10, 20}, {90'000, 90'100}}), 0);
}

TEST(Timeline, MergesShortStaysAndLosesNone) {
  std::vector<Stay> stays;
  for (int start = 0; start < 100'000; ++start) {
    const Period period{static_cast<double>(start), start + 0.5};
    stays.push_back({stays.size(), {0}, period, /*has_failed=*/start == 777});
  }
  const TrackView track = lay_out_timeline(stays, 1, {0, 100'000}, 1000).front();
  Bar total{.stays = 0};
  for (const Bar& bar : track.bars) {
    total.stays += bar.stays;
    total.failures += bar.failures;
  }
  EXPECT_LE(track.bars.size(), 1000);
  EXPECT_EQ(total.stays, 100'000);
  EXPECT_EQ(total.failures, 1);
  EXPECT_EQ(track.busy_seconds, 50'000);
}

}  // namespace
}  // namespace sweepq
