#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "engine/state.h"

namespace sweepq {

/// A queue that has kept one of our jobs waiting for this long has no free place.
inline constexpr Duration patience_with_a_queue = 10s;

/// An offer, and the ticket as it is on the target that makes it.
struct Choice {
  SharedTicket ticket;
  Offer offer;
};

/// Picks among a ticket's targets, during one pass of `dispatch`.
///
/// They are tried in order, except that a free host goes before a queue that is backed up, and that
/// queues take turns by how many of our jobs are pending in each.
class Spill {
 public:
  Spill(EngineState& state, TimePoint now) : state_(state), now_(now) {}

  /// The first offer with room, or else the nearest. Nothing if every target is paused.
  std::optional<Choice> choose(const Waiter& waiter);

  void note_launch_in(const std::string& queue);

  /// This many trials like this one have found no host.
  void note_want(const SharedTicket& ticket, int trials);

  /// Offers what the waiting trials have left free to those that are pending in a queue.
  void pull_back();

  /// Tells the targets what is wanted, and watches their GPUs.
  void ask_for_room();

 private:
  struct QueueLoad {
    int pending = 0;
    int running = 0;
    bool is_backed_up = false;
  };
  struct Want {
    SharedTicket ticket;
    int trials = 0;
  };

  std::vector<SharedTicket> open_targets(const SharedTicket& ticket) const;
  Choice offer_to(const SharedTicket& ticket) const;
  QueueLoad& load_of(const std::string& queue);
  bool awaits_first_measurement(const Ticket& ticket) const;
  std::vector<LiveAttempt*> movable_attempts();
  std::optional<Booking> better_place(const LiveAttempt& attempt);
  bool moves_faster(const std::string& target, const std::string& queue);

  EngineState& state_;
  TimePoint now_;
  /// Counted at the first need.
  std::optional<std::map<std::string, QueueLoad>> loads_;
  std::vector<Want> wants_;
};

/// The ticket as it is on each of its targets, but for those that have denied such a trial.
std::vector<SharedTicket> undenied_targets(const EngineState& state, const SharedTicket& ticket);

/// False if it is certain that the ticket's present target will never have room for it.
bool may_ever_start(const EngineState& state, const Ticket& ticket);

}  // namespace sweepq
