#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/clock.h"

namespace sweepq::planning {

/// A policy's name for a trial, or for a simulated job.
using JobId = std::uint64_t;

/// One job, or two that share GPUs. The lower id is first.
struct Party {
  JobId first = 0;
  JobId second = 0;

  static Party of(JobId job) { return {job, job}; }
  static Party of(JobId one, JobId other) { return {std::min(one, other), std::max(one, other)}; }

  bool is_pair() const { return first != second; }
  bool has(JobId job) const { return first == job || second == job; }
  /// Itself, if it is alone.
  JobId partner_of(JobId job) const { return first == job ? second : first; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    visit(first);
    if (is_pair()) {
      visit(second);
    }
  }

  auto operator<=>(const Party&) const = default;
};

/// One GPU. GPUs are known by their place in a list of these.
struct Slot {
  std::size_t type = 0;
  /// Numbered from 0.
  std::size_t server = 0;
  bool is_usable = true;
};

/// The usable GPUs of each type.
std::vector<int> count_by_type(std::span<const Slot> slots, std::size_t types);

/// A party's place for a round.
struct Seat {
  Party party;
  std::size_t type = 0;
  int scale = 1;
  /// In ascending order. Empty until the seat is placed.
  std::vector<std::size_t> gpus;
  /// When the party got these GPUs.
  TimePoint since;
};

// Both of these give GPUs to `seats`, of which no type has more than its usable GPUs can hold.

/// As Gavel does: the widest go first. A party keeps its GPUs unless a wider one has taken any,
/// and otherwise takes the lowest-numbered free ones.
void place_widest_first(std::span<Seat> seats, std::span<const Seat> previous,
                        std::span<const Slot> slots, TimePoint now);

/// A party that stays on its type keeps its GPUs, and so, where it can, does a job that gains or
/// loses a partner. The others take the fullest server that they fit, or else the fewest servers.
void place_without_moving(std::span<Seat> seats, std::span<const Seat> previous,
                          std::span<const Slot> slots, TimePoint now);

}  // namespace sweepq::planning
