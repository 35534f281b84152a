#include "engine/engine.h"

#include <algorithm>

#include "engine/dispatch.h"
#include "engine/planner.h"

namespace sweepq {
namespace {

bool is_active(const ExperimentState& experiment) {
  return experiment.live_attempts > 0 || !experiment.backlog.is_empty();
}

/// What a policy did to an attempt is not the trial's fault. A preemption does not count towards
/// `max_attempts`, and one of a pair that runs out of GPU memory had only a share of it.
Verdict judge_attempt(const LiveAttempt& attempt, const Outcome& outcome) {
  if (!attempt.is_preempted && !attempt.was_paired) {
    return judge(*attempt.ticket, outcome);
  }
  Ticket ticket = *attempt.ticket;
  ticket.history.launches -= attempt.is_preempted && outcome.cause == Cause::preemption ? 1 : 0;
  ticket.resources.gpus = attempt.was_paired ? 0.5 : ticket.resources.gpus;
  return judge(ticket, outcome);
}

}  // namespace

Engine::Engine() = default;
Engine::~Engine() = default;

void Engine::handle(const Event& event, TimePoint now) {
  advance_to(now);
  std::visit([this](const auto& specific) { on(specific); }, event);
  if (planner_) {
    planner_->handle(event, now);
  }
}

std::vector<Action> Engine::decide(TimePoint now) {
  advance_to(now);
  state_.wake_at.reset();
  repeat_unanswered();
  expire_pauses();
  review_gpus();
  for (auto& [id, experiment] : state_.experiments) {
    if (experiment.is_halted()) {
      halt(experiment);
    }
  }
  if (planner_) {
    planner_->decide(now);
  }
  if (!state_.pause) {
    dispatch(state_, now);
    for (auto& [id, experiment] : state_.experiments) {
      experiment.backlog.refill(id, now, state_.last_serial, state_.actions);
      if (const std::optional<TimePoint> due = experiment.backlog.next_due()) {
        state_.wake_by(*due);
      }
    }
  }
  return std::exchange(state_.actions, {});
}

bool Engine::is_idle() const {
  return std::ranges::none_of(state_.experiments,
                              [](const auto& entry) { return is_active(entry.second); });
}

const planning::Plan& Engine::plan() const {
  invariant(planner_ != nullptr, "only a policy has a plan");
  return planner_->plan();
}

const planning::GpuAssignment* Engine::assignment_of(TrialId trial) const {
  if (planner_ == nullptr) {
    return nullptr;
  }
  const std::vector<planning::GpuAssignment>& assignments = plan().assignments;
  const auto found = std::ranges::find_if(assignments, [trial](const planning::GpuAssignment& any) {
    return any.group.has(static_cast<planning::JobId>(trial));
  });
  return found == assignments.end() ? nullptr : &*found;
}

WaitReason Engine::why_waiting(ExperimentId experiment, std::optional<TrialId> trial) const {
  if (state_.pause) {
    return LaunchesPaused{*state_.pause};
  }
  const auto found = state_.experiments.find(experiment);
  if (found == state_.experiments.end()) {
    return {};
  }
  if (found->second.is_blind()) {
    return LaunchesPaused{"no trial of its search has reported '" + *found->second.missing_metric +
                          "' yet"};
  }
  if (found->second.is_at_its_cap()) {
    return AtMaxParallel{found->second.live_attempts};
  }
  const std::list<Waiter>& waiters = found->second.backlog.waiters();
  auto waiter = std::ranges::find(waiters, trial, [](const Waiter& w) { return w.ticket->trial; });
  if (waiter == waiters.end()) {
    waiter = waiters.begin();
  }
  if (waiter == waiters.end()) {
    return {};
  }
  const Ticket& ticket = *waiter->ticket;
  if (const auto pause = state_.paused_targets.find(ticket.constraints->target);
      pause != state_.paused_targets.end() && ticket.targets.size() < 2) {
    return LaunchesPaused{pause->second.reason};
  }
  if (ticket.constraints->has_start_condition && !waiter->cleared_at) {
    return StartConditionUntested{ticket.constraints->jobs != nullptr};
  }
  if (waiter->is_planned) {
    return waiter->shortage ? WaitReason(NoRoom{*waiter->shortage})
                            : HeldByPolicy{planner_->why_waiting(ticket.trial)};
  }
  // Only the first of a kind is tried, and its reason is that of the rest.
  const auto tried = std::ranges::find_if(waiters, [&](const Waiter& other) {
    return other.shortage && other.ticket->resources == ticket.resources;
  });
  if (tried == waiters.end()) {
    return {};
  }
  NoRoom lack{.shortage = *tried->shortage, .has_other_targets = ticket.targets.size() > 1};
  if (state_.saver && state_.saver->trial != tried->ticket->trial) {
    lack.saved_for = state_.saver->trial;
  }
  return lack;
}

void Engine::on(const PoolsSet& event) {
  state_.capacity.set_pools(event.pools);
}

void Engine::on(const QueueSet& event) {
  state_.capacity.set_queue(event.target, event.max_queued);
}

void Engine::on(const ElasticTargetSet& event) {
  state_.elastic_targets.insert(event.target);
}

void Engine::on(const HostSet& event) {
  state_.capacity.hosts()[event.host.name].describe(event.host);
}

void Engine::on(const HostGone& event) {
  state_.measurements.erase(event.host);
  const auto is_there = [&](const Booking& booking) { return booking.host == event.host; };
  const bool is_in_use = std::ranges::any_of(state_.live, [&](const auto& live) {
    return is_there(live.second.booking) ||
           std::ranges::any_of(live.second.booking.peers, is_there);
  });
  if (is_in_use) {
    state_.capacity.hosts()[event.host].describe(
        {});  // What is held there counts if it comes back.
  } else {
    state_.capacity.hosts().erase(event.host);
  }
}

void Engine::on(const HostMeasured& event) {
  const auto question = state_.measurements.find(event.host);
  const auto host = state_.capacity.hosts().find(event.host);
  if (question != state_.measurements.end() && question->second.serial == event.serial &&
      host != state_.capacity.hosts().end()) {
    state_.measurements.erase(question);
    host->second.end_measurement(event.reading, now_);
  }
}

void Engine::on(const ExperimentSet& event) {
  ExperimentState& experiment = state_.experiments[event.experiment];
  experiment.settings = event;
  experiment.denied.clear();
  experiment.missing_metric.reset();
  experiment.standing.weight = event.priority;
  if (is_active(experiment)) {
    return;
  }
  // A newcomer starts level with the others: it has no claim on the time before it came.
  std::optional<double> least_served;
  for (const auto& [id, other] : state_.experiments) {
    if (is_active(other)) {
      least_served = std::min(least_served.value_or(other.standing.served), other.standing.served);
    }
  }
  experiment.standing.served = least_served.value_or(0);
}

void Engine::on(const WaitListFilled& event) {
  state_.experiments[event.experiment].backlog.note(event);
}

void Engine::on(const TicketsFetched& event) {
  state_.experiments[event.experiment].backlog.add(event);
}

void Engine::on(const Recalled& event) {
  if (const auto live = state_.live.find(event.trial); live != state_.live.end()) {
    LiveAttempt& attempt = live->second;
    attempt.is_recalled = true;
    if (event.even_if_running && !std::exchange(attempt.is_stopping, true)) {
      attempt.told = now_;
      state_.actions.emplace_back(Stop{attempt.ticket});
    } else if (!attempt.booking.queue.empty()) {
      state_.actions.emplace_back(Withdraw{attempt.ticket});
    }
    return;
  }
  for (auto& [id, experiment] : state_.experiments) {
    Backlog& backlog = experiment.backlog;
    if (const auto waiter = backlog.find(event.trial); waiter != backlog.waiters().end()) {
      hand_back(waiter->ticket, {.history = waiter->ticket->history});
      backlog.erase(waiter);
    }
  }
}

void Engine::on(const ConditionTested& event) {
  for (auto& [id, experiment] : state_.experiments) {
    Backlog& backlog = experiment.backlog;
    const auto waiter = backlog.find(event.trial);
    if (waiter == backlog.waiters().end() || !waiter->question ||
        waiter->question->serial != event.serial) {
      continue;
    }
    if (event.is_done) {
      hand_back(waiter->ticket, skip_as_done(*waiter->ticket));
      backlog.erase(waiter);
    } else if (event.holds) {
      waiter->question.reset();
      waiter->cleared_at = now_;
    } else {
      // Back to the store, or a window full of such trials would hide one that is ready.
      hand_back(waiter->ticket, defer(*waiter->ticket, event.interval));
      backlog.erase(waiter);
    }
  }
}

void Engine::on(const AttemptAdopted& event) {
  Booking booking = Capacity::booking_at(*event.ticket, event.placement);
  for (const Placement& peer : event.peers) {
    booking.peers.push_back(Capacity::booking_at(*event.ticket, peer));
    booking.peers.back().pools.clear();
  }
  state_.add_live(event.ticket, booking, now_).is_accepted = true;
}

void Engine::on(const LaunchAccepted& event) {
  LiveAttempt* attempt = state_.find_live(event.attempt);
  if (attempt != nullptr && attempt->serial == event.serial) {
    attempt->is_accepted = true;
  }
}

void Engine::on(const LaunchRefused& event) {
  const LiveAttempt* attempt = state_.find_live(event.attempt);
  if (attempt == nullptr || attempt->serial != event.serial) {
    return;
  }
  if (attempt->pulled_at && event.pause == 0ms) {
    take_back(*attempt);
    return;
  }
  const SharedTicket ticket = release(*attempt);
  if (event.pause > 0ms) {
    state_.paused_targets[ticket->constraints->target] = {now_, event.pause, event.reason};
  }
  hand_back(ticket,
            {.history = ticket->history, .reason = Verdict::Reason::refused, .note = event.reason});
}

void Engine::on(const AttemptVacated& event) {
  LiveAttempt* attempt = state_.find_live(event.attempt);
  if (attempt == nullptr || attempt->vacated_gpus) {
    return;
  }
  if (planner_) {
    planner_->vacate(event.attempt.trial, now_);
  }
  const Booking held = std::exchange(attempt->booking, {.host = attempt->booking.host});
  give_back(held);
  attempt->vacated_gpus = held.share.gpus;
  ExperimentState& experiment = state_.experiments[attempt->ticket->experiment];
  ++experiment.vacated_attempts;
  experiment.standing.held -= std::exchange(attempt->share, 0);
}

void Engine::on(const AttemptEnded& event) {
  LiveAttempt* attempt = state_.find_live(event.attempt);
  if (attempt == nullptr) {
    return;
  }
  Outcome outcome = event.outcome;
  auto& hosts = state_.capacity.hosts();
  if (!outcome.faulty_gpu.empty() && hosts.contains(attempt->booking.host)) {
    hosts.at(attempt->booking.host).note_fault(outcome.faulty_gpu, outcome.detail);
  }
  // Before the verdict, which may be the experiment's last.
  gpu_health_.note_end(*attempt, outcome, now_);
  if (std::ranges::count(review_gpus(), event.attempt.trial) > 0) {
    outcome.cause = Cause::loss;
    outcome.detail = "everything fails on its GPU";
  }
  if (owed_their_retries_.erase(event.attempt.trial) > 0) {
    const auto refunded = std::make_shared<Ticket>(*attempt->ticket);
    refunded->history.retries_used = 0;
    attempt->ticket = refunded;
  }
  const Verdict verdict = judge_attempt(*attempt, outcome);
  const SharedTicket ticket = release(*attempt);
  ExperimentState& experiment = state_.experiments[ticket->experiment];
  experiment.settings.failures += verdict.state == TrialState::failed ? 1 : 0;
  if (const std::string& needed = ticket->constraints->needed_metric;
      event.metrics.contains(needed)) {
    experiment.missing_metric = "";
  } else if (verdict.state == TrialState::succeeded && !experiment.missing_metric) {
    experiment.missing_metric = needed;
  }
  if (event.outcome.cause == Cause::exit) {
    experiment.longest_seen =
        std::max(experiment.longest_seen, event.outcome.ended - event.outcome.started);
  }
  state_.actions.emplace_back(RecordVerdict{ticket, verdict, now_, outcome, event.metrics});
}

void Engine::on(const PauseSet& event) {
  state_.pause = event.reason;
}

void Engine::on(const TicketsRevised& event) {
  for (Waiter& waiter : state_.experiments[event.experiment].backlog.waiters()) {
    if (const auto found = event.tickets.find(waiter.ticket->trial); found != event.tickets.end()) {
      waiter.ticket = found->second;
    }
  }
}

void Engine::on(const PolicySet& event) {
  on(PolicyCleared{});
  planner_ = std::make_unique<planning::Planner>(state_, event);
}

void Engine::on(const PolicyCleared& /*event*/) {
  planner_.reset();
  for (auto& [id, experiment] : state_.experiments) {
    for (Waiter& waiter : experiment.backlog.waiters()) {
      waiter.is_planned = false;
      waiter.seeks_room = false;
      waiter.shortage.reset();
    }
  }
}

void Engine::advance_to(TimePoint now) {
  const Duration elapsed = std::max(now - std::exchange(now_, now), 0ms);
  for (auto& [id, experiment] : state_.experiments) {
    experiment.standing.charge(elapsed);
  }
}

void Engine::give_back(const Booking& booking) {
  state_.capacity.give_back(booking);
  auto& hosts = state_.capacity.hosts();
  if (const auto host = hosts.find(booking.host); host != hosts.end()) {
    host->second.forget_use_of(booking.share.gpus);
  }
  for (const Booking& peer : booking.peers) {
    if (const auto host = hosts.find(peer.host); host != hosts.end()) {
      host->second.forget_use_of(peer.share.gpus);
    }
  }
}

/// Returns the trials that it has had pardoned.
std::vector<TrialId> Engine::review_gpus() {
  std::vector<TrialId> pardons;
  if (gpu_health_.review(state_, now_, pardons) && planner_) {
    planner_->handle(HostMeasured{}, now_);  // So that it counts the GPUs again.
  }
  if (!pardons.empty()) {
    owed_their_retries_.insert(pardons.begin(), pardons.end());
    state_.actions.emplace_back(RetryAfterGpuFault{pardons});
  }
  return pardons;
}

SharedTicket Engine::release(const LiveAttempt& attempt) {
  SharedTicket ticket = attempt.ticket;
  give_back(attempt.booking);
  ExperimentState& experiment = state_.experiments[ticket->experiment];
  --experiment.live_attempts;
  experiment.vacated_attempts -= attempt.vacated_gpus ? 1 : 0;
  experiment.standing.held =
      experiment.live_attempts == 0 ? 0 : experiment.standing.held - attempt.share;
  state_.live.erase(ticket->trial);
  return ticket;
}

void Engine::hand_back(const SharedTicket& ticket, Verdict verdict) {
  state_.actions.emplace_back(RecordVerdict{ticket, std::move(verdict), now_});
}

void Engine::halt(ExperimentState& experiment) {
  Backlog& backlog = experiment.backlog;
  const bool had_waiters = !backlog.waiters().empty();
  const std::string missing_metric = experiment.is_blind() ? *experiment.missing_metric : "";
  for (auto waiter = backlog.waiters().begin(); waiter != backlog.waiters().end();) {
    hand_back(waiter->ticket, {.history = waiter->ticket->history});
    waiter = backlog.erase(waiter);
  }
  if (backlog.forget_stored() || had_waiters) {
    state_.actions.emplace_back(HaltExperiment{experiment.settings.experiment,
                                               experiment.settings.failures, missing_metric});
  }
}

void Engine::repeat_unanswered() {
  for (auto& [trial, attempt] : state_.live) {
    if (attempt.is_accepted && !attempt.is_stopping) {
      continue;
    }
    if (has_passed(answer_time, attempt.told, now_)) {
      attempt.told = now_;
      if (!attempt.is_accepted) {
        state_.actions.emplace_back(Launch{attempt.serial, attempt.ticket,
                                           attempt.booking.placement(),
                                           attempt.booking.peer_placements()});
      }
      if (attempt.is_stopping) {
        state_.actions.emplace_back(Stop{attempt.ticket});
      }
    }
    state_.wake_by(attempt.told + answer_time);
  }
}

void Engine::expire_pauses() {
  std::erase_if(state_.paused_targets, [this](const auto& entry) {
    return has_passed(entry.second.length, entry.second.since, now_);
  });
  for (const auto& [target, pause] : state_.paused_targets) {
    state_.wake_by(pause.since + pause.length);
  }
}

}  // namespace sweepq
