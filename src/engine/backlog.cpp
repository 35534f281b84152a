#include "engine/backlog.h"

#include <algorithm>

namespace sweepq {
namespace {

// One commit covers a batch of launches, and is under way well before the window runs dry.
constexpr int batch_size = 256;
constexpr int low_water = 128;
constexpr int high_water = low_water + (2 * batch_size);

}  // namespace

std::list<Waiter>::iterator Backlog::find(TrialId trial) {
  return std::ranges::find(waiters_, trial,
                           [](const Waiter& waiter) { return waiter.ticket->trial; });
}

std::list<Waiter>::iterator Backlog::erase(std::list<Waiter>::iterator waiter) {
  --lanes_[waiter->ticket->lane].waiters;
  return waiters_.erase(waiter);
}

void Backlog::note(const LaneFilled& filled) {
  Lane& lane = lanes_[filled.lane];
  lane.due = std::min(lane.due.value_or(filled.due), filled.due);
}

void Backlog::add(const TicketsFetched& fetched) {
  Lane& lane = lanes_[fetched.lane];
  if (lane.fetch != fetched.serial) {
    return;
  }
  lane.fetch.reset();
  lane.has_fresh = fetched.has_more_fresh;
  lane.due = fetched.next_due;
  for (const SharedTicket& ticket : fetched.tickets) {
    insert(ticket);
  }
}

Waiter& Backlog::insert(const SharedTicket& ticket) {
  auto place = waiters_.end();
  while (place != waiters_.begin() && std::prev(place)->ticket->position > ticket->position) {
    --place;
  }
  ++lanes_[ticket->lane].waiters;
  return *waiters_.insert(place, {ticket});
}

void Backlog::refill(ExperimentId experiment, TimePoint now, Serial& last_serial,
                     std::vector<Action>& actions) {
  for (auto& [id, lane] : lanes_) {
    const bool is_low = lane.waiters < low_water;
    const bool is_due = lane.due && (*lane.due <= now || *lane.due > now + longest_delay);
    if (!lane.fetch && ((is_low && lane.has_fresh) || (is_due && lane.waiters < high_water))) {
      lane.fetch = next(last_serial);
      actions.emplace_back(FetchTickets{*lane.fetch, experiment, id, is_low ? batch_size : 0});
    }
  }
}

std::optional<TimePoint> Backlog::next_due() const {
  std::optional<TimePoint> earliest;
  for (const auto& [id, lane] : lanes_) {
    if (lane.due && !lane.fetch && lane.waiters < high_water) {
      earliest = std::min(earliest.value_or(*lane.due), *lane.due);
    }
  }
  return earliest;
}

bool Backlog::forget_stored() {
  bool held_any = false;
  for (auto& [id, lane] : lanes_) {
    held_any = held_any || lane.has_fresh || lane.due;
    lane.has_fresh = false;
    lane.due.reset();
  }
  return held_any;
}

bool Backlog::is_empty() const {
  return waiters_.empty() && std::ranges::none_of(lanes_, [](const auto& lane) {
           return lane.second.fetch || lane.second.has_fresh || lane.second.due;
         });
}

}  // namespace sweepq
