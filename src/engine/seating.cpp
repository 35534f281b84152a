#include "engine/seating.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/error.h"

namespace sweepq::planning {
namespace {

bool suits_all(const Suits& suits, Party party, std::size_t gpu) {
  return !suits || (suits(party.first, gpu) && (!party.is_pair() || suits(party.second, gpu)));
}

/// The GPUs that have not been given away yet.
class Floor {
 public:
  Floor(std::span<const Slot> slots, std::span<const Seat> previous, TimePoint now,
        Suits suits = {})
      : slots_(slots), now_(now), suits_(std::move(suits)) {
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

  void occupy(const Seat& seat) {
    for (const std::size_t gpu : seat.gpus) {
      is_free_[gpu] = 0;
    }
  }

  void keep_own(Seat& seat) {
    const Seat* old = previous_seat(seat.party.first);
    if (old != nullptr && old->party == seat.party && take_over(seat, *old)) {
      seat.since = old->since;
    }
  }

  void keep_a_members(Seat& seat) {
    seat.party.for_each([&](JobId job) {
      if (const Seat* old = previous_seat(job);
          old != nullptr && seat.gpus.empty() && welcomes(*old, seat.party.partner_of(job))) {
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
      const auto [server, room] = best_server(seat);
      if (suits_ && room < seat.scale) {
        return;
      }
      invariant(room > 0, "the chosen seats fit their types");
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

  bool is_open_to(const Seat& seat, std::size_t gpu) const {
    return is_free(gpu, seat.type) && suits_all(suits_, seat.party, gpu);
  }

  bool welcomes(const Seat& old, JobId job) const {
    return old.party.has(job) || std::ranges::all_of(old.gpus, [&](std::size_t gpu) {
             return suits_all(suits_, Party::of(job), gpu);
           });
  }

  bool take_over(Seat& seat, const Seat& old) {
    if (!std::ranges::all_of(old.gpus, [&](std::size_t gpu) { return is_free(gpu, seat.type); })) {
      return false;
    }
    occupy(old);
    seat.gpus = old.gpus;
    seat.since = now_;
    return true;
  }

  template <class Predicate>
  void take_where(Seat& seat, const Predicate& is_wanted) {
    for (std::size_t gpu = 0; gpu < slots_.size() && std::ssize(seat.gpus) < seat.scale; ++gpu) {
      if (is_wanted(slots_[gpu]) && is_open_to(seat, gpu)) {
        is_free_[gpu] = 0;
        seat.gpus.push_back(gpu);
      }
    }
    seat.since = now_;
  }

  /// The one with the least room that is enough, or else the one with the most; and its room.
  std::pair<std::size_t, int> best_server(const Seat& seat) const {
    std::vector<int> room(servers_);
    for (std::size_t gpu = 0; gpu < slots_.size(); ++gpu) {
      room[slots_[gpu].server] += is_open_to(seat, gpu) ? 1 : 0;
    }
    const std::ptrdiff_t wanted = seat.scale - std::ssize(seat.gpus);
    const auto best = std::ranges::min_element(room, {}, [wanted](int free) {
      return free >= wanted ? std::pair(0, free) : std::pair(1, -free);
    });
    return {static_cast<std::size_t>(best - room.begin()), *best};
  }

  using Holder = std::pair<JobId, const Seat*>;

  std::span<const Slot> slots_;
  TimePoint now_;
  Suits suits_;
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

bool is_seated_on(std::span<const Seat> seats, std::size_t gpu) {
  return std::ranges::any_of(
      seats, [gpu](const Seat& seat) { return std::ranges::binary_search(seat.gpus, gpu); });
}

std::vector<std::size_t> best_host_for(const Seat& seat, std::span<const Seat> fixed,
                                       std::span<const Seat> previous, std::span<const Slot> slots,
                                       const Suits& suits) {
  std::map<std::size_t, std::vector<std::size_t>> by_server;
  for (std::size_t gpu = 0; gpu < slots.size(); ++gpu) {
    if (slots[gpu].is_usable && slots[gpu].type == seat.type && suits_all(suits, seat.party, gpu)) {
      by_server[slots[gpu].server].push_back(gpu);
    }
  }
  const auto is_vacant = [&](std::size_t gpu) { return !is_seated_on(previous, gpu); };
  const auto worth = [&](const std::vector<std::size_t>& gpus) {
    return std::pair(gpus.size(), std::ranges::count_if(gpus, is_vacant));
  };
  std::vector<std::size_t> best;
  for (auto& [server, gpus] : by_server) {
    if (std::ssize(gpus) < seat.scale) {
      continue;
    }
    std::erase_if(gpus, [&](std::size_t gpu) { return is_seated_on(fixed, gpu); });
    std::ranges::stable_partition(gpus, is_vacant);
    gpus.resize(std::min(gpus.size(), static_cast<std::size_t>(seat.scale)));
    if (worth(gpus) > worth(best)) {
      best = gpus;
    }
  }
  std::ranges::sort(best);
  return best;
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
                          std::span<const Slot> slots, TimePoint now, const Suits& suits) {
  Floor floor(slots, previous, now, suits);
  for (const Seat& seat : seats) {
    floor.occupy(seat);
  }
  const std::vector<int> scales = scales_from_widest(seats);
  for (const auto way : {&Floor::keep_own, &Floor::keep_a_members, &Floor::take_fewest_servers}) {
    for (const int scale : scales) {
      offer(floor, way, seats, scale);
    }
  }
}

}  // namespace sweepq::planning
