#include "controller/observers/prune_watch.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/upstream.h"
#include "runner/resumption.h"
#include "spec/identity.h"
#include "store/desired_trials.h"

namespace sweepq {
namespace {

Pruning recall_trials(const StepOnTarget& step_on_target, const std::vector<MemberRow>& members) {
  const Step& step = step_on_target.context->step();
  const Workspace& workspace = step_on_target.context->workspace;
  Pruning pruning(step);
  for (const MemberRow& row : members) {
    const Params params = decode_params(row.params);
    // Those of another `version` have other ids.
    if (row.trial !=
        trial_id(step, trial_id(step, own_params(step, params)), decode_origin(row.origin))) {
      continue;
    }
    const AttemptId last{row.trial, row.attempts};
    std::vector<SeriesUpdate> reports;
    for (int number = first_counted_attempt(workspace, last); number <= last.number; ++number) {
      MetricReader reader = step_on_target.reader_for({row.trial, number});
      reader.read(/*has_ended=*/true);
      reports.push_back(reader.take_series());
    }
    std::optional<Duration> success;
    if (row.outcome == TrialState::succeeded) {
      const Outcome exit =
          AttemptFolder(workspace.attempt_dir(last)).read_exit().value_or(Outcome{});
      success = exit.ended - exit.started;
    }
    pruning.recall(params, reports, success);
  }
  return pruning;
}

}  // namespace

void PruneWatch::StepPruning::apply(Update update) {
  if (pruning) {
    update(*pruning);
  } else {
    backlog.push_back(std::move(update));
  }
}

PruneWatch::PruneWatch(EventLoop& loop, StoreThread& store)
    : loop_(loop), store_(store), timer_(loop, [this] { look_again(); }) {}

void PruneWatch::started(const RecordLaunch& launch) {
  if (launch.state == TrialState::running) {
    watch(launch.ticket);
  }
}

void PruneWatch::reported(AttemptId attempt, const AttemptReports& reports) {
  const auto found = watched_.find(attempt.trial);
  if (found == watched_.end() ||
      (reports.objective.points.empty() && !reports.objective.replaces_earlier)) {
    return;
  }
  Watched& watched = found->second;
  begin(watched);
  watched.step->apply([attempt, now = clock_.elapsed(), kept = reports.objective](
                          Pruning& pruning) { pruning.hear(attempt.trial, kept, now); });
  carry_out(*watched.step);
}

void PruneWatch::exited(const SharedTicket& ticket) {
  if (const Watched* watched = watch(ticket)) {
    watched->step->apply([trial = ticket->trial](Pruning& pruning) { pruning.note_exit(trial); });
  }
}

void PruneWatch::ended(const RecordVerdict& verdict) {
  const TrialId trial = verdict.ticket->trial;
  const auto entry = watched_.extract(trial);
  if (entry.empty()) {
    return;
  }
  std::optional<Duration> success;
  if (verdict.outcome) {
    begin(entry.mapped());
    if (verdict.verdict.state == TrialState::succeeded) {
      success = verdict.outcome->ended - verdict.outcome->started;
    }
  }
  entry.mapped().step->apply(
      [trial, success](Pruning& pruning) { pruning.remove(trial, success); });
}

/// Null if its step does not prune.
PruneWatch::Watched* PruneWatch::watch(const SharedTicket& ticket) {
  if (!step_on_target_of(*ticket).context->step().prune) {
    return nullptr;
  }
  Watched& watched = watched_[ticket->trial];
  if (!watched.ticket) {
    watched = {ticket, step_of(ticket)};
    watched.step->apply([ticket, now = clock_.elapsed()](Pruning& pruning) {
      pruning.add(ticket->trial, decode_params(ticket->params), decode_origin(ticket->origin), now);
    });
    // Whether a later attempt resumes shows only in its first reports.
    if (ticket->history.attempts == 0) {
      begin(watched);
    }
  }
  return &watched;
}

void PruneWatch::begin(Watched& watched) {
  const Ticket& ticket = *watched.ticket;
  const Workspace& workspace = step_on_target_of(ticket).context->workspace;
  if (!std::exchange(watched.has_begun, true) && !resumes_earlier(workspace, ticket.attempt())) {
    watched.step->apply([trial = ticket.trial](Pruning& pruning) { pruning.start_afresh(trial); });
  }
}

std::shared_ptr<PruneWatch::StepPruning> PruneWatch::step_of(const SharedTicket& ticket) {
  // That file is the same on all of a definition's targets.
  const auto definition_of = [](const SharedTicket& one) -> const Path& {
    return step_on_target_of(*one).context->environment_file;
  };
  std::shared_ptr<StepPruning>& step = steps_[ticket->experiment];
  if (!step || definition_of(step->ticket) != definition_of(ticket)) {
    step = std::make_shared<StepPruning>(StepPruning{ticket});
    read_earlier_trials(step);
  }
  return step;
}

void PruneWatch::read_earlier_trials(const std::shared_ptr<StepPruning>& step) {
  const auto read_logs = [this, step](std::vector<MemberRow> members) {
    loop_.in_background(
        [ticket = step->ticket, members = std::move(members)] {
          return recall_trials(step_on_target_of(*ticket), members);
        },
        [this, step](Pruning pruning) {
          step->pruning = std::move(pruning);
          for (const Update& update : std::exchange(step->backlog, {})) {
            update(*step->pruning);
          }
          carry_out(*step);
        });
  };
  store_.read(
      [read_logs, experiment = step->ticket->experiment](StoreSession& session) -> Task {
        std::vector<MemberRow> members =
            list_members(*session.db, experiment, /*former_too=*/false);
        std::erase_if(members, [](const MemberRow& row) { return row.attempts == 0; });
        return [read_logs, members = std::move(members)] { read_logs(members); };
      },
      [read_logs](const std::string& /*error*/) { read_logs({}); });
}

void PruneWatch::look_again() {
  std::set<StepPruning*> steps;
  for (const auto& [trial, watched] : watched_) {
    if (steps.insert(watched.step.get()).second) {
      carry_out(*watched.step);
    }
  }
}

void PruneWatch::carry_out(StepPruning& step) {
  if (!step.pruning) {
    return;
  }
  for (const Pruning::Decision& decision : step.pruning->decide(clock_.elapsed())) {
    store_.record([decision, experiment = step.ticket->experiment](StoreSession& session,
                                                                   StoreUpdate& update) {
      for (const TrialId trial : decision.trials) {
        cut_off(*session.db, experiment, trial, TrialState::pruned, decision.reason,
                update.changes);
      }
    });
    store_.flush();
  }
  if (step.pruning->is_waiting()) {
    timer_.set_unless_pending(1s);
  }
}

}  // namespace sweepq
