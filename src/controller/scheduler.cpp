#include "controller/scheduler.h"

#include <algorithm>

#include <fmt/format.h>

#include "store/queries.h"
#include "store/tickets.h"
#include "store/upkeep.h"
#include "supervisor/conditions.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

/// What the last controller left behind.
struct Inheritance {
  std::vector<ExperimentRow> experiments;
  Changes changes;
  std::vector<SharedTicket> tickets;
};

Inheritance read_inheritance(Books& books) {
  Database& db = *books.db;
  // Or a trial that starts afresh would be adopted with its old exit record.
  move_discarded_to_trash(db, books.workspace);
  Inheritance found{.experiments = list_experiments(db)};
  for (const ExperimentRow& experiment : found.experiments) {
    found.changes.asked_for.push_back(experiment.settings.experiment);
    announce_lanes(db, experiment.settings.experiment, found.changes);
  }
  for (const HeldTrial& held : held_trials(db)) {
    found.tickets.push_back(books.catalog.ticket(db, held));
    if (held.is_stop_wanted) {
      found.changes.recalls.push_back({held.ticket.trial, /*even_if_running=*/true});
    }
  }
  return found;
}

const std::string& name_of(const Ticket& ticket) {
  return assignment_of(ticket).work->experiment.name;
}

}  // namespace

Scheduler::Scheduler(EventLoop& loop, const Workspace& workspace, const Ownership& ownership,
                     Task on_change)
    : loop_(loop),
      ownership_(ownership),
      on_change_(std::move(on_change)),
      metrics_(loop, workspace),
      code_(loop,
            [this](AttemptId attempt, const std::string& code) { correct_code(attempt, code); }),
      local_(loop, workspace, *this),
      wake_timer_(loop, [this] { step(); }) {
  Books books{workspace, ownership.open_store()};
  Inheritance inherited = read_inheritance(books);
  ledger_.emplace(loop, std::move(books),
                  [this](LedgerUpdate update) { on_update(std::move(update)); });
  for (const SharedTicket& ticket : inherited.tickets) {
    adopt(ticket);
  }
  local_.tidy_up();
  apply({.changes = std::move(inherited.changes), .experiments = std::move(inherited.experiments)});
  ledger_->flush();
}

void Scheduler::adopt(const SharedTicket& ticket) {
  const std::optional<Placement> placement =
      target_named(ticket->terms->target).adopt(job_of(*ticket));
  if (placement) {
    tell(AttemptAdopted{ticket, *placement});
    act(RecordLaunch{ticket, *placement, wall_time()});
  } else {
    act(RecordVerdict{.ticket = ticket, .verdict = {.history = ticket->history}});
  }
}

void Scheduler::configure(const Config& config, const Variables& variables) {
  local_.set_variables(variables);
  tell(PoolsSet{config.pools});
  tell(HostSet{{.name = local_name,
                .target = local_name,
                .rules = config.local,
                .reading = read_cpus_and_memory(variables)}});
}

void Scheduler::wake() {
  is_awake_ = true;
  update_pause();
  step();
}

bool Scheduler::is_busy() const {
  return ledger_->is_busy() || is_tidying();
}

bool Scheduler::is_tidying() const {
  return local_.is_busy();
}

std::string Scheduler::trouble() const {
  const auto& paused = engine_.state().paused_targets;
  return store_trouble_.value_or(paused.empty() ? local_.trouble() : paused.begin()->second.reason);
}

std::vector<LiveView> Scheduler::live_attempts() const {
  std::vector<LiveView> views;
  for (const auto& [trial, since] : running_since_) {
    const LiveAttempt& live = engine_.state().live.at(trial);
    const Ticket& ticket = *live.ticket;
    views.push_back({ticket.attempt(), name_of(ticket), ticket.params, live.booking.placement(),
                     since, metrics_.latest(ticket.attempt())});
  }
  return views;
}

Metrics Scheduler::live_metrics(TrialId trial) const {
  const auto live = engine_.state().live.find(trial);
  return live == engine_.state().live.end() ? Metrics{}
                                            : metrics_.latest(live->second.ticket->attempt());
}

std::string Scheduler::why_waiting(const ExperimentRow& experiment,
                                   std::optional<TrialId> trial) const {
  if (!is_awake_ || experiment.counts[TrialState::waiting] == 0) {
    return {};
  }
  return engine_.why_waiting(experiment.settings.experiment, trial);
}

void Scheduler::refused(AttemptId attempt, const std::string& reason, Duration pause) {
  metrics_.forget(attempt);
  tell(LaunchRefused{engine_.state().live.at(attempt.trial).serial, attempt, reason, pause});
  step();
}

void Scheduler::ended(AttemptId attempt, const Outcome& outcome) {
  metrics_.finish(attempt, [this, attempt, outcome](const Metrics& metrics) {
    tell(AttemptEnded{attempt, outcome, metrics});
    step();
  });
}

void Scheduler::notice(const std::string& text) {
  if (news_.add_notice(text)) {
    on_change_();
  }
}

void Scheduler::on_update(LedgerUpdate update) {
  const bool has_changed = update.experiments || update.trouble != store_trouble_;
  apply(std::move(update));
  if (has_changed) {
    on_change_();
  }
}

void Scheduler::apply(LedgerUpdate update) {
  store_trouble_ = std::move(update.trouble);
  update_pause();
  if (update.experiments) {
    const auto active_before = std::ranges::count_if(experiments_, &ExperimentRow::is_active);
    experiments_ = std::move(*update.experiments);
    if (std::ranges::count_if(experiments_, &ExperimentRow::is_active) < active_before) {
      local_.tidy_up();
    }
  }
  for (const ExperimentRow& experiment : experiments_) {
    if (std::ranges::count(update.changes.asked_for, experiment.settings.experiment) > 0) {
      tell(experiment.settings);
    }
  }
  // A lane's news is older than a fetch in the same batch, or newer. Told last, it is never lost.
  for (TicketsFetched& fetched : update.fetched) {
    tell(std::move(fetched));
  }
  for (const LaneFilled& lane : update.changes.lanes) {
    tell(lane);
  }
  for (const Recalled& recall : update.changes.recalls) {
    tell(recall);
  }
  step();
}

void Scheduler::update_pause() {
  tell(PauseSet{is_awake_ ? store_trouble_ : "the controller has not been resumed"});
}

void Scheduler::step() {
  const std::vector<Action> actions = engine_.decide(wall_time());
  const bool launches = std::ranges::any_of(
      actions, [](const Action& action) { return std::holds_alternative<Launch>(action); });
  if (launches) {
    ownership_.require_still_held();
  }
  for (const Action& action : actions) {
    std::visit([this](const auto& specific) { act(specific); }, action);
  }
  if (std::exchange(should_flush_, false)) {
    ledger_->flush();
  }
  if (const std::optional<TimePoint> wake_at = engine_.wake_at()) {
    wake_timer_.set(std::max(*wake_at - wall_time(), 1ms));
  }
}

void Scheduler::act(const FetchTickets& action) {
  should_flush_ = true;
  ledger_->record([action](Books& books, LedgerUpdate& update) {
    Fetched fetched = hold_next(*books.db, action, wall_time());
    TicketsFetched event{action.serial,          action.experiment, action.lane, {},
                         fetched.has_more_fresh, fetched.next_due};
    for (HeldTrial& held : fetched.trials) {
      event.tickets.push_back(books.catalog.ticket(*books.db, std::move(held)));
    }
    update.fetched.push_back(std::move(event));
  });
}

void Scheduler::act(const RecordLaunch& action) {
  running_since_[action.ticket->trial] = action.at;
  metrics_.follow(*action.ticket);
  ledger_->record(
      [action, code = code_.version_at_launch(action.ticket)](
          Books& books, LedgerUpdate& /*update*/) { record_launch(*books.db, action, code); });
}

void Scheduler::act(const RecordVerdict& action) {
  const Ticket& ticket = *action.ticket;
  running_since_.erase(ticket.trial);
  ledger_->record([action](Books& books, LedgerUpdate& update) {
    record_verdict(*books.db, action, assignment_of(*action.ticket).metrics_key, update.changes);
  });
  // Somebody may be waiting for the last one.
  should_flush_ = should_flush_ || engine_.state().live.empty();
  if (action.outcome) {
    news_.add({.attempt = ticket.attempt(),
               .experiment = name_of(ticket),
               .params = ticket.params,
               .outcome = action.outcome,
               .state = action.verdict.state,
               .note = action.verdict.note,
               .metrics = action.metrics});
  }
}

void Scheduler::act(const HaltExperiment& action) {
  ledger_->record(
      [action](Books& books, LedgerUpdate& update) { halt(*books.db, action, update.changes); });
}

void Scheduler::act(const MeasureHost& action) {
  target_named(action.target).measure(action.host, [this, action](HostReading reading) {
    tell(HostMeasured{action.serial, action.host, std::move(reading)});
    step();
    on_change_();
  });
}

void Scheduler::act(const TestCondition& action) {
  const auto test = [job = job_of(*action.ticket)] {
    const AttemptRequest request = make_request(job, bindings_of(job));
    return request.start_when && condition_holds(*request.start_when, request);
  };
  loop_.in_background(test, [this, action](bool holds) {
    tell(ConditionTested{action.serial, action.ticket->trial, holds});
    step();
  });
}

void Scheduler::act(const Launch& action) {
  target_named(action.ticket->terms->target).launch(job_of(*action.ticket, action.placement));
  tell(LaunchAccepted{action.serial, action.ticket->attempt()});
}

void Scheduler::act(const Stop& action) {
  target_named(action.ticket->terms->target).stop(action.ticket->attempt());
}

void Scheduler::correct_code(AttemptId attempt, const std::string& code) {
  ledger_->record([attempt, code](Books& books, LedgerUpdate& /*update*/) {
    record_code(*books.db, attempt, code);
  });
}

Target& Scheduler::target_named(const std::string& name) {
  if (name != local_name) {
    throw Error(fmt::format("there is no target '{}'", name));
  }
  return local_;
}

}  // namespace sweepq
