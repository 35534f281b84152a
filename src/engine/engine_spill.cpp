// The engine's part in moving trials from one of their targets to another.

#include <algorithm>

#include "engine/engine.h"
#include "engine/spill.h"

namespace sweepq {

void Engine::on(const HostDenied& event) {
  // The trial may have been given other targets since.
  const auto concerns = [&](const Ticket& ticket) {
    return ticket.constraints_on(event.target) != nullptr;
  };
  if (const auto live = state_.live.find(event.trial); live != state_.live.end()) {
    const LiveAttempt& attempt = live->second;
    if (concerns(*attempt.ticket) &&
        turn_to_other_targets(on_target(attempt.ticket, event.target)) &&
        attempt.booking.queue == event.target) {
      take_back(attempt);
    }
    return;
  }
  for (auto& [id, experiment] : state_.experiments) {
    Backlog& backlog = experiment.backlog;
    if (const auto waiter = backlog.find(event.trial);
        waiter != backlog.waiters().end() && concerns(*waiter->ticket) &&
        !turn_to_other_targets(on_target(waiter->ticket, event.target))) {
      ++experiment.settings.failures;
      hand_back(waiter->ticket, {.state = TrialState::failed,
                                 .history = waiter->ticket->history,
                                 .reason = Verdict::Reason::refused,
                                 .note = event.reason});
      backlog.erase(waiter);
    }
  }
}

void Engine::on(const RentalSet& event) {
  state_.experiments[event.experiment].rentals[event.target] = event.hosts;
}

void Engine::on(const AttemptMoved& event) {
  if (LiveAttempt* attempt = state_.find_live(event.attempt);
      attempt != nullptr && event.is_running) {
    attempt->pending_since.reset();
  } else if (attempt != nullptr && !attempt->pending_since) {
    attempt->pending_since = now_;
  }
}

/// The trial waits again under the same ticket, so its attempt has cost it nothing.
void Engine::take_back(const LiveAttempt& attempt) {
  const bool is_recalled = attempt.is_recalled;
  const SharedTicket ticket = on_each_target(release(attempt)).front();
  if (is_recalled) {
    hand_back(ticket, {.history = ticket->history});
    return;
  }
  state_.experiments[ticket->experiment].backlog.insert(ticket).was_pulled_back = true;
  state_.actions.emplace_back(RecordLaunch{ticket, {}, now_, TrialState::waiting});
}

/// Keeps such trials off the ticket's present target, unless there is no other for them.
bool Engine::turn_to_other_targets(const SharedTicket& denied) {
  const std::vector<SharedTicket> left = undenied_targets(state_, denied);
  const auto is_the_denier = [&](const SharedTicket& there) {
    return there->constraints == denied->constraints;
  };
  const bool has_hope = std::ranges::any_of(left, [&](const SharedTicket& there) {
    return !is_the_denier(there) && may_ever_start(state_, *there);
  });
  if (has_hope && std::ranges::any_of(left, is_the_denier)) {
    state_.experiments[denied->experiment].denied.push_back(denied);
  }
  return has_hope;
}

}  // namespace sweepq
