#include "controller/scheduler.h"

#include <algorithm>

#include "catalog/attempt_review.h"
#include "controller/observers/report_checks.h"
#include "engine/fair_cpus.h"
#include "store/folder_moves.h"
#include "store/queries.h"
#include "store/tickets.h"
#include "store/upkeep.h"
#include "targets/agent/launch_record.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

/// Whether its attempt has run on a host already. One with other code or targets is forgotten.
bool lacks_only_its_files(const SharedTicket& ticket) {
  const Path folder = step_on_target_of(*ticket).context->workspace.attempt_dir(ticket->attempt());
  if (!remote::has_unfetched(folder)) {
    return false;
  }
  const bool still_counts = std::ranges::any_of(
      on_each_target(ticket),
      [](const SharedTicket& there) { return remote::read_unfetched(job_of(*there)).has_value(); });
  if (!still_counts) {
    remove_tree(folder);
  }
  return still_counts;
}

const std::string& name_of(const Ticket& ticket) {
  return step_on_target_of(ticket).context->experiment.name;
}

}  // namespace

/// The store, with what the last controller left in it.
struct Scheduler::Recovery {
  Recovery(const Workspace& workspace, const Ownership& ownership)
      : session{workspace, ownership.open_store()} {
    Database& db = *session.db;
    // Or a trial that starts afresh would be adopted with its old exit record.
    move_folders(db, workspace);
    experiments = list_experiments(db);
    for (const ExperimentRow& experiment : experiments) {
      changes.asked_for.push_back(experiment.settings.experiment);
      announce_wait_lists(db, experiment.settings.experiment, changes);
    }
    for (const HeldTrial& held : held_trials(db)) {
      tickets.emplace_back(session.catalog.ticket(db, held),
                           placement_of(db, held.ticket.attempt()));
      if (held.ends_as) {
        changes.recalls.push_back({held.ticket.trial, /*even_if_running=*/true, *held.ends_as});
      }
    }
  }

  StoreSession session;
  std::vector<ExperimentRow> experiments;
  Changes changes;
  /// Each with where it was launched, if that was recorded.
  std::vector<std::pair<SharedTicket, Placement>> tickets;
};

Scheduler::Scheduler(EventLoop& loop, const Workspace& workspace, const Ownership& ownership,
                     Task on_change, Task on_idle)
    : Scheduler(loop, workspace, ownership, std::move(on_change), std::move(on_idle),
                Recovery(workspace, ownership)) {}

Scheduler::Scheduler(EventLoop& loop, const Workspace& workspace, const Ownership& ownership,
                     Task on_change, Task on_idle, Recovery recovery)
    : loop_(loop),
      ownership_(ownership),
      on_change_(std::move(on_change)),
      on_idle_(std::move(on_idle)),
      events_(loop, *this),
      news_(on_change_),
      store_(loop, std::move(recovery.session), std::move(recovery.experiments),
             [this](StoreUpdate update) { on_update(std::move(update)); }),
      forecaster_(
          loop, workspace, store_, events_, news_, [this] { return live_attempts(); }, on_change_),
      training_([this] { events_.decide_soon(); }),
      reconciler_(
          loop, store_, events_.engine(), training_, news_,
          [this](AttemptId attempt, bool is_held) { targets_.local().hold(attempt, is_held); }),
      speeds_(
          loop, workspace, events_.engine(),
          [this](const std::string& target) -> Target& { return targets_.at(target); },
          [this] {
            policy_.note_new_estimates();
            forecaster_.note_new_speeds();
            events_.decide_soon();
          }),
      policy_(loop, events_.engine(), events_, speeds_.estimates(),
              [this](const std::string& text) { news_.notice(text); }),
      pruning_(loop, store_),
      inputs_(loop, store_, news_),
      recorder_(loop, store_),
      attempts_(loop, {&speeds_, &policy_, &pruning_, &training_, &inputs_, &recorder_}),
      target_events_(
          {loop, events_, store_, news_, attempts_, inputs_, policy_, forecaster_.survey()},
          on_change_),
      targets_(loop, workspace, target_events_) {
  for (const auto& [ticket, placement] : recovery.tickets) {
    adopt(ticket, placement);
  }
  targets_.tidy_up();
  apply({.changes = std::move(recovery.changes)});
  store_.flush();
}

void Scheduler::adopt(const SharedTicket& held, const Placement& recorded) {
  // This machine is asked last, as it would take a claim from any node of a cluster for its own.
  std::vector<SharedTicket> tickets = on_each_target(held);
  std::ranges::stable_partition(tickets, [](const SharedTicket& ticket) {
    return ticket->constraints->target != local_name;
  });
  for (const SharedTicket& ticket : tickets) {
    open_target(*ticket);
  }
  for (const SharedTicket& ticket : tickets) {
    Job job = job_of(*ticket);
    job.recorded_placement = recorded;
    if (std::optional<Placement> placement = target_of(*ticket).adopt(job)) {
      PolicyInputs::undo_joint_shares(*placement);
      events_.post(
          AttemptAdopted{ticket, *placement, target_of(*ticket).peers_of(ticket->attempt())});
      if (!placement->host.empty()) {
        act(RecordLaunch{ticket, *placement, wall_time()});
      }
      return;
    }
  }
  act(RecordVerdict{.ticket = held, .verdict = {.history = held->history}});
}

void Scheduler::configure(const Config& config, const Variables& variables) {
  policy_.set_rules(config.policy);
  attempts_.set_period(policy_.period());
  speeds_.set_period(policy_.period());
  targets_.local().set_variables(variables);
  events_.post(PoolsSet{config.pools});
  forecaster_.configure(config);
  events_.post(HostSet{{.name = local_name,
                        .target = local_name,
                        .rules = config.local,
                        .reading = read_cpus_and_memory(variables)}});
}

void Scheduler::wake() {
  is_awake_ = true;
  update_pause();
  events_.decide_now();
}

std::string Scheduler::trouble() const {
  const auto& paused = state().paused_targets;
  return store_trouble_.value_or(paused.empty() ? targets_.local().trouble()
                                                : paused.begin()->second.reason);
}

std::vector<LiveView> Scheduler::live_attempts() const {
  std::vector<LiveView> views;
  for (const auto& [trial, entry] : attempts_.entries()) {
    if (const std::optional<RecordLaunch>& launch = entry.running) {
      const Ticket& ticket = *launch->ticket;
      views.push_back({ticket.attempt(), name_of(ticket), step_on_target_of(ticket).step_shown,
                       ticket.params, launch->placement, launch->at, entry.latest,
                       target_of(ticket).describe_transfer(ticket.attempt())});
    }
  }
  return views;
}

std::string Scheduler::why_waiting(const ExperimentRow& experiment,
                                   std::optional<TrialId> trial) const {
  if (!is_awake_) {
    return {};
  }
  // A trial that the engine has launched may still be waiting, in a queue or for room in one.
  for (const auto& [id, live] : state().live) {
    const Ticket& ticket = *live.ticket;
    if (ticket.experiment == experiment.settings.experiment && trial.value_or(id) == id &&
        !attempts_.is_running(id)) {
      return target_of(ticket).why_waiting(ticket.attempt());
    }
  }
  const auto known = state().experiments.find(experiment.settings.experiment);
  if (known != state().experiments.end() && !known->second.is_at_its_cap() &&
      !known->second.backlog.waiters().empty()) {
    const Target& target = target_of(*known->second.backlog.waiters().front().ticket);
    if (std::string reason = target.why_no_host(); !reason.empty()) {
      return reason;
    }
  }
  return experiment.counts[TrialState::waiting] == 0
             ? ""
             : describe(events_.engine().why_waiting(experiment.settings.experiment, trial));
}

void Scheduler::on_update(StoreUpdate update) {
  const bool has_changed = update.has_written || update.trouble != store_trouble_;
  apply(std::move(update));
  if (has_changed) {
    on_change_();
  }
}

void Scheduler::apply(StoreUpdate update) {
  store_trouble_ = std::move(update.trouble);
  is_store_damaged_ = update.is_damaged;
  update_pause();
  if (update.has_any_ended) {
    targets_.tidy_up();
  }
  for (const ExperimentRow& experiment : experiments()) {
    if (std::ranges::count(update.changes.asked_for, experiment.settings.experiment) > 0) {
      events_.post(experiment.settings);
    }
  }
  // A wait list's news is older than a fetch in the same batch, or newer. Told last, it is never
  // lost.
  for (TicketsFetched& fetched : update.fetched) {
    for (const SharedTicket& ticket : fetched.tickets) {
      for (const SharedTicket& there : on_each_target(ticket)) {
        open_target(*there);
      }
    }
    events_.post(std::move(fetched));
  }
  for (const SharedTicket& ticket : update.unfetched) {
    adopt(ticket, {});
  }
  for (const WaitListFilled& wait_list : update.changes.wait_lists) {
    events_.post(wait_list);
  }
  for (const Recalled& recall : update.changes.recalls) {
    if (is_cut_off(recall.ends_as) && state().live.contains(recall.trial)) {
      cut_off_[recall.trial] = recall.ends_as;
    } else if (recall.even_if_running) {
      cut_off_.erase(recall.trial);
    }
    events_.post(recall);
  }
  events_.decide_now();
}

void Scheduler::update_pause() {
  events_.post(PauseSet{is_awake_ ? store_trouble_ : "the controller has not been resumed"});
}

void Scheduler::carry_out(const std::vector<Action>& actions) {
  const bool launches = std::ranges::any_of(
      actions, [](const Action& action) { return std::holds_alternative<Launch>(action); });
  if (launches) {
    ownership_.require_still_held();
  }
  for (const Action& action : actions) {
    std::visit([this](const auto& specific) { this->act(specific); }, action);
  }
  if (std::exchange(should_flush_, false)) {
    store_.flush();
  }
  if (is_awake_ && !store_trouble_) {
    reconciler_.review();
  }
  if (!has_work()) {
    on_idle_();
  }
}

void Scheduler::act(const FetchTickets& action) {
  should_flush_ = true;
  store_.record([action](StoreSession& session, StoreUpdate& update) {
    Fetched fetched = hold_next(*session.db, action, wall_time());
    TicketsFetched event{action.serial,          action.experiment, action.wait_list, {},
                         fetched.has_more_fresh, fetched.next_due};
    for (HeldTrial& held : fetched.trials) {
      const SharedTicket ticket = session.catalog.ticket(*session.db, std::move(held));
      if (lacks_only_its_files(ticket)) {
        update.unfetched.push_back(ticket);
        continue;
      }
      event.tickets.push_back(ticket);
      if (ticket->history.attempts > 0) {
        hand_over(*ticket);
      }
    }
    update.fetched.push_back(std::move(event));
  });
}

void Scheduler::act(const RecordVerdict& action) {
  const Ticket& ticket = *action.ticket;
  const auto cut_off = cut_off_.extract(ticket.trial);
  RecordVerdict completed = action;
  completed.training = training_.close(action);
  attempts_.end(completed);
  // Somebody may be waiting for the last one, and a failure is to be shown at once.
  should_flush_ = should_flush_ || state().live.empty() ||
                  (action.outcome && !is_success(action.verdict.state));
  if (action.outcome) {
    const TrialState verdict = action.verdict.state;
    if (verdict == TrialState::succeeded) {
      for (const std::string& fault : faults_in_reports(ticket, action.metrics)) {
        news_.notice(fault);
      }
    }
    news_.add({.attempt = ticket.attempt(),
               .experiment = name_of(ticket),
               .step = step_on_target_of(ticket).step_shown,
               .params = ticket.params,
               .outcome = action.outcome,
               .state = cut_off && verdict == TrialState::stopped ? cut_off.mapped() : verdict,
               .note = action.verdict.note,
               .metrics = action.metrics});
  }
}

void Scheduler::act(const HaltExperiment& action) {
  store_.record([action](StoreSession& session, StoreUpdate& update) {
    halt(*session.db, action, update.changes);
  });
}

void Scheduler::act(const RetryAfterGpuFault& action) {
  news_.notice("a GPU on which trials fail at once is set aside, and they run again on the others");
  target_events_.host_was_at_fault(action.trials);
}

void Scheduler::act(const MeasureHost& action) {
  if (!action.awaited.empty()) {
    targets_.at(action.target).await_gpus(action.host, action.awaited);
  }
  targets_.at(action.target).measure(action.host, [this, action](HostReading reading) {
    events_.post(HostMeasured{action.serial, action.host, std::move(reading)});
    on_change_();
  });
}

void Scheduler::act(const TestCondition& action) {
  const auto test = [job = job_of(*action.ticket)] {
    return job.context->target->test_readiness(job);
  };
  loop_.in_background(test, [this, action](const Readiness& readiness) {
    events_.post(ConditionTested{action.serial, action.ticket->trial, readiness.may_start,
                                 readiness.is_done, readiness.check_interval});
  });
}

void Scheduler::act(const Launch& action) {
  Job job = job_of(*action.ticket, policy_.placement_for(action));
  job.peers = action.peers;
  const Step& step = job.context->step();
  job.fair_cpus = fair_cpus(state(), action.ticket->trial, step.search.is_adaptive(),
                            step.is_local() ? std::ssize(job.context->settings.cpus) : 0);
  target_of(*action.ticket).launch(job);
  events_.post(LaunchAccepted{action.serial, action.ticket->attempt()});
}

void Scheduler::act(const Stop& action) {
  const Ticket& ticket = *action.ticket;
  target_of(ticket).stop(ticket.attempt());
  // A pruned trial counts as done, and a paused one may go on elsewhere, so its files have to come.
  if (!cut_off_.contains(ticket.trial)) {
    target_of(ticket).put_off_fetch(ticket.attempt());
  }
}

void Scheduler::act(const Withdraw& action) {
  Target& target = target_of(*action.ticket);
  const AttemptId attempt = action.ticket->attempt();
  action.even_if_queued ? target.pull_back(attempt) : target.withdraw(attempt);
}

void Scheduler::act(const WantHosts& action) {
  Job job = job_of(*action.ticket);
  if (action.ticket->constraints->ignores_cpu_count) {
    job.resources.cpus = 0;
  }
  target_of(*action.ticket).want_hosts(job, action.trials);
}

void Scheduler::act(const PlanAction& action) {
  std::visit([this](const auto& specific) { policy_.act(specific); }, action);
  if (const auto* preempt = std::get_if<Preempt>(&action)) {
    target_of(*preempt->ticket).preempt(preempt->ticket->attempt());
  }
}

void Scheduler::open_target(const Ticket& ticket) {
  const StepContext& context = *step_on_target_of(ticket).context;
  const Step& step = context.step();
  if (step.traits.max_queued) {
    events_.post(QueueSet{ticket.constraints->target, *step.traits.max_queued});
  } else if (step.traits.is_elastic()) {
    events_.post(ElasticTargetSet{ticket.constraints->target});
  }
  targets_.target_for(context);
}

}  // namespace sweepq
