#include "results/timeline.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

namespace sweepq {
namespace {

/// A bar for each stay in the window, on each of its tracks, in order of time.
std::vector<TrackView> place_bars(std::span<const Stay> stays, std::size_t track_count,
                                  Period window) {
  std::vector<std::size_t> order(stays.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return stays[index].period.start; });

  std::vector<TrackView> tracks(track_count);
  std::unordered_map<std::uint64_t, const Stay*> latest;
  for (const std::size_t index : order) {
    const Stay& stay = stays[index];
    const Stay* before = std::exchange(latest[stay.job], &stay);
    if (stay.period.end < window.start || stay.period.start > window.end) {
      continue;
    }
    Bar bar{.stay = index, .period = stay.period, .failures = stay.has_failed ? 1 : 0};
    if (before != nullptr && !std::ranges::is_permutation(before->tracks, stay.tracks)) {
      bar.moves = 1;
    } else if (before != nullptr && before->period.end < stay.period.start) {
      bar.restarts = 1;
    }
    for (const std::size_t track : stay.tracks) {
      tracks[track].bars.push_back(bar);
    }
  }
  return tracks;
}

void assign_rows(TrackView& track) {
  std::vector<double> row_ends;
  for (Bar& bar : track.bars) {
    const auto free =
        std::ranges::find_if(row_ends, [&](double end) { return end <= bar.period.start; });
    bar.row = static_cast<std::size_t>(free - row_ends.begin());
    row_ends.resize(std::max(row_ends.size(), bar.row + 1));
    row_ends[bar.row] = bar.period.end;
  }
  track.rows = std::max<std::size_t>(row_ends.size(), 1);
}

void find_gaps(TrackView& track, Period window, double shortest) {
  double idle_seconds = 0;
  double busy_until = window.start;
  const auto idle_until = [&](double time) {
    const Period gap{busy_until, std::max(time, busy_until)};
    idle_seconds += gap.length();
    if (gap.length() > shortest) {
      track.gaps.push_back(gap);
    }
  };
  for (const Bar& bar : track.bars) {
    idle_until(bar.period.start);
    busy_until = std::max(busy_until, bar.period.end);
  }
  idle_until(window.end);
  track.busy_seconds = std::max(window.length() - idle_seconds, 0.0);
}

/// Joins the neighbours in a row that together last no longer than `grain`.
void merge_short_bars(TrackView& track, double grain) {
  std::vector<Bar> merged;
  std::vector<std::size_t> last_in_row(track.rows, SIZE_MAX);
  for (const Bar& bar : track.bars) {
    std::size_t& last = last_in_row[bar.row];
    if (last == SIZE_MAX || bar.period.end - merged[last].period.start > grain) {
      last = merged.size();
      merged.push_back(bar);
      continue;
    }
    Bar& joined = merged[last];
    joined.period.end = bar.period.end;
    joined.stays += bar.stays;
    joined.restarts += bar.restarts;
    joined.moves += bar.moves;
    joined.failures += bar.failures;
  }
  track.bars = std::move(merged);
}

}  // namespace

double start_of_latest_spell(std::vector<Period> periods) {
  constexpr double shortest_pause = 600;
  if (periods.empty()) {
    return 0;
  }
  std::ranges::sort(periods, {}, &Period::start);
  const double end = std::ranges::max(periods, {}, &Period::end).end;
  Period spell = periods.front();
  for (const Period& period : periods) {
    if (period.start - spell.end > std::max(shortest_pause, end - period.start)) {
      spell.start = period.start;
    }
    spell.end = std::max(spell.end, period.end);
  }
  return spell.start;
}

std::vector<TrackView> lay_out_timeline(std::span<const Stay> stays, std::size_t track_count,
                                        Period window, std::size_t most_bars) {
  std::vector<TrackView> tracks = place_bars(stays, track_count, window);
  std::size_t bars = 0;
  std::size_t rows = 0;
  for (TrackView& track : tracks) {
    assign_rows(track);
    bars += track.bars.size();
    rows += track.rows;
  }
  // Any two neighbours that stay apart span more than a grain, which bounds their number.
  const double grain = bars <= most_bars ? 0
                                         : 2 * window.length() * static_cast<double>(rows) /
                                               static_cast<double>(most_bars);
  for (TrackView& track : tracks) {
    find_gaps(track, window, std::max(grain, window.length() / 1000));
    if (grain > 0) {
      merge_short_bars(track, grain);
    }
  }
  return tracks;
}

}  // namespace sweepq
