#include "engine/seating.h"

#include <algorithm>
#include <functional>

#include "base/error.h"

namespace sweepq::planning {
namespace {

/// The GPUs that have not been given away yet.
class Floor {
 public:
  Floor(std::span<const Slot> slots, std::span<const Seat> previous, TimePoint now)
      : slots_(slots), now_(now) {
    is_free_.reserve(slots.size());
    for (const Slot& slot : slots) {
      is_free_.push_back(static_cast<char>(slot.is_usable));
      servers_ = std::max(servers_, slot.server + 1);
    }
    previous_.reserve(previous.size());
    for (const Seat& seat : previous) {
      seat.party.for_each([&](JobId job) { previous_.emplace_back(job, &seat); });
    }
    std::ranges::sort(previous_);
  }

  void keep_own(Seat& seat) {
    const Seat* old = previous_seat(seat.party.first);
    if (old != nullptr && old->party == seat.party && take_over(seat, *old)) {
      seat.since = old->since;
    }
  }

  void keep_a_members(Seat& seat) {
    seat.party.for_each([&](JobId job) {
      if (const Seat* old = previous_seat(job); old != nullptr && seat.gpus.empty()) {
        take_over(seat, *old);
      }
    });
  }

  void take_lowest(Seat& seat) {
    take_where(seat, [](const Slot& /*any*/) { return true; });
    invariant(std::ssize(seat.gpus) == seat.scale, "the chosen seats fit their types");
  }

  void take_fewest_servers(Seat& seat) {
    while (std::ssize(seat.gpus) < seat.scale) {
      const std::size_t server = best_server(seat.type, seat.scale - std::ssize(seat.gpus));
      take_where(seat, [server](const Slot& slot) { return slot.server == server; });
    }
    std::ranges::sort(seat.gpus);
  }

 private:
  const Seat* previous_seat(JobId job) const {
    const auto found = std::ranges::lower_bound(previous_, job, {}, &Holder::first);
    return found != previous_.end() && found->first == job ? found->second : nullptr;
  }

  bool is_free(std::size_t gpu, std::size_t type) const {
    return is_free_[gpu] != 0 && slots_[gpu].type == type;
  }

  bool take_over(Seat& seat, const Seat& old) {
    if (!std::ranges::all_of(old.gpus, [&](std::size_t gpu) { return is_free(gpu, seat.type); })) {
      return false;
    }
    for (const std::size_t gpu : old.gpus) {
      is_free_[gpu] = 0;
    }
    seat.gpus = old.gpus;
    seat.since = now_;
    return true;
  }

  template <class Predicate>
  void take_where(Seat& seat, const Predicate& suits) {
    for (std::size_t gpu = 0; gpu < slots_.size() && std::ssize(seat.gpus) < seat.scale; ++gpu) {
      if (is_free(gpu, seat.type) && suits(slots_[gpu])) {
        is_free_[gpu] = 0;
        seat.gpus.push_back(gpu);
      }
    }
    seat.since = now_;
  }

  /// The one with the least room that is enough, or else the one with the most.
  std::size_t best_server(std::size_t type, std::ptrdiff_t wanted) const {
    std::vector<int> room(servers_);
    for (std::size_t gpu = 0; gpu < slots_.size(); ++gpu) {
      room[slots_[gpu].server] += is_free(gpu, type) ? 1 : 0;
    }
    const auto best = std::ranges::min_element(room, {}, [wanted](int free) {
      return free >= wanted ? std::pair(0, free) : std::pair(1, -free);
    });
    invariant(best != room.end() && *best > 0, "the chosen seats fit their types");
    return static_cast<std::size_t>(best - room.begin());
  }

  using Holder = std::pair<JobId, const Seat*>;

  std::span<const Slot> slots_;
  TimePoint now_;
  std::size_t servers_ = 0;
  std::vector<char> is_free_;
  std::vector<Holder> previous_;
};

std::vector<int> scales_from_widest(std::span<const Seat> seats) {
  std::vector<int> scales;
  for (const Seat& seat : seats) {
    if (std::ranges::find(scales, seat.scale) == scales.end()) {
      scales.push_back(seat.scale);
    }
  }
  std::ranges::sort(scales, std::greater());
  return scales;
}

/// Offers a way of getting GPUs to each seat of this scale that has none yet.
void offer(Floor& floor, void (Floor::*way)(Seat&), std::span<Seat> seats, int scale) {
  for (Seat& seat : seats) {
    if (seat.scale == scale && seat.gpus.empty()) {
      (floor.*way)(seat);
    }
  }
}

}  // namespace

std::vector<int> count_by_type(std::span<const Slot> slots, std::size_t types) {
  std::vector<int> counts(types);
  for (const Slot& slot : slots) {
    counts[slot.type] += slot.is_usable ? 1 : 0;
  }
  return counts;
}

void place_widest_first(std::span<Seat> seats, std::span<const Seat> previous,
                        std::span<const Slot> slots, TimePoint now) {
  Floor floor(slots, previous, now);
  for (const int scale : scales_from_widest(seats)) {
    offer(floor, &Floor::keep_own, seats, scale);
    offer(floor, &Floor::take_lowest, seats, scale);
  }
}

void place_without_moving(std::span<Seat> seats, std::span<const Seat> previous,
                          std::span<const Slot> slots, TimePoint now) {
  Floor floor(slots, previous, now);
  const std::vector<int> scales = scales_from_widest(seats);
  for (const auto way : {&Floor::keep_own, &Floor::keep_a_members, &Floor::take_fewest_servers}) {
    for (const int scale : scales) {
      offer(floor, way, seats, scale);
    }
  }
}

}  // namespace sweepq::planning
