#include "controller/target_events.h"

#include <algorithm>

#include "catalog/attempt_review.h"
#include "engine/feasibility.h"
#include "store/edits.h"

namespace sweepq {

void TargetEvents::moved(AttemptId attempt, const Placement& placement, bool is_running) {
  if (const LiveAttempt* live = state().find_live(attempt)) {
    parts_.attempts.start({live->ticket, placement, wall_time(),
                           is_running ? TrialState::running : TrialState::queued});
    parts_.events.post(AttemptMoved{attempt, is_running});
  }
}

void TargetEvents::refused(AttemptId attempt, const std::string& reason, Duration pause) {
  if (const LiveAttempt* live = state().find_live(attempt)) {
    parts_.attempts.forget(attempt.trial);
    parts_.events.post(LaunchRefused{live->serial, attempt, reason, pause});
  }
}

void TargetEvents::ended(AttemptId attempt, const Outcome& outcome) {
  const LiveAttempt* live = state().find_live(attempt);
  if (live == nullptr) {
    return;
  }
  const SharedTicket ticket = live->ticket;
  parts_.survey.note_end(ticket->constraints->target, live->booking.host, outcome);
  parts_.attempts.finish(ticket, [this, ticket, outcome](const Metrics& metrics) {
    const auto report = [this, ticket](const AttemptEnded& end) {
      // It may have read its inputs at any time since its launch.
      parts_.inputs.check(ticket, [this, end] { parts_.events.post(end); });
    };
    const AttemptEnded end{ticket->attempt(), outcome, metrics};
    if (needs_review(ticket->attempt(), outcome)) {
      parts_.loop.in_background([ticket, end] { return reviewed(*ticket, end); }, report);
    } else {
      report(end);
    }
  });
}

void TargetEvents::rejected(AttemptId attempt, const Outcome& outcome) {
  const LiveAttempt* live = state().find_live(attempt);
  if (live == nullptr) {
    return;
  }
  const std::string target = live->ticket->constraints->target;
  parts_.events.post(HostDenied{target, attempt.trial, outcome.detail});
  if (state().find_live(attempt) != nullptr) {
    ended(attempt, outcome);
  } else {
    notice("trials that '" + target + "' rejects go to their other targets: " + outcome.detail);
  }
}

void TargetEvents::host_joined(const JoinedHost& host) {
  parts_.policy.note_price(host.name, host.dollars_per_hour);
  parts_.events.post(HostSet{{.name = host.name,
                              .target = host.target,
                              .rules = host.rules,
                              .reading = host.reading,
                              .is_shared = host.is_shared,
                              .ends_at = host.ends_at,
                              .lifetime = host.lifetime}});
  reconsider();  // Or the target would get more hosts for the trials that this one takes.
}

void TargetEvents::host_left(const std::string& host) {
  parts_.survey.note_hosts(state().capacity);
  parts_.events.post(HostGone{host});
}

void TargetEvents::host_denied(const std::string& target, TrialId trial,
                               const std::string& reason) {
  parts_.events.post(HostDenied{target, trial, reason});
  notice(reason);
  reconsider();
}

void TargetEvents::host_was_at_fault(const std::vector<TrialId>& trials) {
  parts_.store.edit(
      [trials](StoreSession& session, Changes& changes) -> Task {
        retry(*session.db, {.trials = trials}, /*stopped_too=*/false, changes);
        return [] {};
      },
      [this](const std::string& message) { notice(message); });
}

bool TargetEvents::has_trials_for(const std::string& target) const {
  const auto waits = [&](const auto& entry) {
    const std::list<Waiter>& waiters = entry.second.backlog.waiters();
    return !waiters.empty() && waiters.front().ticket->constraints_on(target) != nullptr;
  };
  const auto is_pending_elsewhere = [&](const auto& entry) {
    return entry.second.pending_since && entry.second.ticket->constraints_on(target) != nullptr;
  };
  return std::ranges::any_of(state().experiments, waits) ||
         std::ranges::any_of(state().live, is_pending_elsewhere);
}

bool TargetEvents::is_under_way(const std::string& experiment) const {
  return std::ranges::any_of(parts_.store.experiments(), [&](const ExperimentRow& step) {
    return step.name == experiment && step.is_active();
  });
}

std::optional<std::string> TargetEvents::find_misfit(const Resources& trial,
                                                     const JoinedHost& host) const {
  try {
    require_fit(trial, {}, {host.name, host.target, host.rules, host.reading}, {host.target});
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace sweepq
