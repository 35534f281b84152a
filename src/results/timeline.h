#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Who held which device when, laid out for drawing. A track is one device, or a host's CPUs, or a
// queue. Times are seconds.

namespace sweepq {

struct Period {
  double start = 0;
  double end = 0;

  double length() const { return end - start; }
  bool operator==(const Period&) const = default;
};

/// A time for which one job held some tracks.
struct Stay {
  std::uint64_t job = 0;
  std::vector<std::size_t> tracks;
  Period period;
  bool has_failed = false;
};

/// One stay, or several that are too short to tell apart.
struct Bar {
  /// The place of the first.
  std::size_t stay = 0;
  /// Stays that share a track lie in different rows.
  std::size_t row = 0;
  Period period;
  int stays = 1;
  /// Of those, how many followed an earlier stay of their job on the same tracks, and on others.
  int restarts = 0;
  int moves = 0;
  int failures = 0;
};

struct TrackView {
  std::size_t rows = 1;
  std::vector<Bar> bars;
  /// When nothing held it. Those too short to draw are left out.
  std::vector<Period> gaps;
  double busy_seconds = 0;
};

/// When the latest spell of work began: after the last pause of all these that is over ten minutes
/// long, and longer than all that follows it.
double start_of_latest_spell(std::vector<Period> periods);

/// What lies in the window, on each track, in not many more than `most_bars` bars.
std::vector<TrackView> lay_out_timeline(std::span<const Stay> stays, std::size_t track_count,
                                        Period window, std::size_t most_bars);

}  // namespace sweepq
