#include "controller/prune_watch.h"

#include <algorithm>

#include "engine/upstream.h"
#include "search/trials.h"
#include "spec/identity.h"
#include "store/lineups.h"

namespace sweepq {
namespace {

RunKey key_of(const Step& step, const Params& params) {
  const std::vector<Value>& seeds = step.space.seeds;
  const Value* seed = find_value(params, "seed");
  const auto place = seed == nullptr ? seeds.end() : std::ranges::find(seeds, *seed);
  return {hash_params(point_of_trial(step, params)),
          place == seeds.end() ? 0 : static_cast<int>(place - seeds.begin())};
}

/// A trial whose ended attempts a new pruner has to know of.
struct Past {
  TrialId trial{};
  RunKey key;
  int attempts = 0;
};

std::vector<Past> list_past(Database& db, ExperimentId experiment, const Step& step) {
  std::vector<Past> past;
  for (const MemberRow& row : list_members(db, experiment, /*former_too=*/false)) {
    if (row.attempts == 0) {
      continue;
    }
    const Params params = decode_params(row.params);
    // Those of another `version` have other ids.
    if (row.trial ==
        trial_id(trial_id(step, own_params(step, params)), decode_origin(row.origin))) {
      past.push_back({row.trial, key_of(step, params), row.attempts});
    }
  }
  return past;
}

Pruner read_pruner(const Assignment& assignment, const std::vector<Past>& past) {
  const Step& step = assignment.work->step();
  Pruner pruner(*step.prune, step.objective.value());
  for (const auto& [trial, key, attempts] : past) {
    for (int number = 1; number <= attempts; ++number) {
      MetricReader reader = assignment.reader_for({trial, number});
      reader.read(/*has_ended=*/true);
      if (number == 1 || !step.resumes()) {
        pruner.start(key);
      }
      for (const SeriesPoint& report : reader.take_series()) {
        pruner.recall(key, report.step, report.value);
      }
    }
    pruner.finish(key);
  }
  return pruner;
}

}  // namespace

void PruneWatch::watch(const SharedTicket& ticket) {
  const Step& step = assignment_of(*ticket).work->step();
  if (!step.prune || runs_.contains(ticket->attempt())) {
    return;
  }
  const auto run = std::make_shared<Run>(
      Run{ticket, key_of(step, decode_params(ticket->params)), judge_for(ticket)});
  runs_[ticket->attempt()] = run;
  if (ticket->history.attempts == 0 || !step.resumes()) {
    when_ready(*run->judge, [run] { run->judge->pruner.value().start(run->key); });
  }
}

void PruneWatch::hear(AttemptId attempt, std::span<const SeriesPoint> reports) {
  const auto found = runs_.find(attempt);
  if (found == runs_.end() || reports.empty()) {
    return;
  }
  const std::shared_ptr<Run> run = found->second;
  when_ready(*run->judge, [this, run, kept = std::vector(reports.begin(), reports.end())] {
    for (const SeriesPoint& report : kept) {
      const auto decision = run->judge->pruner.value().report(run->key, report.step, report.value);
      if (decision && !run->is_pruned && !run->has_ended) {
        prune_point(*run, decision->reason);
      }
    }
  });
}

void PruneWatch::note_end(AttemptId attempt) {
  if (const auto found = runs_.find(attempt); found != runs_.end()) {
    found->second->has_ended = true;
  }
}

bool PruneWatch::forget(AttemptId attempt) {
  const auto entry = runs_.extract(attempt);
  if (entry.empty()) {
    return false;
  }
  const std::shared_ptr<Run>& run = entry.mapped();
  run->has_ended = true;
  when_ready(*run->judge, [run] { run->judge->pruner.value().finish(run->key); });
  return run->is_pruned;
}

std::shared_ptr<PruneWatch::Judge> PruneWatch::judge_for(const SharedTicket& ticket) {
  std::shared_ptr<Judge>& judge = judges_[ticket->experiment];
  if (!judge || judge->terms != ticket->terms) {
    judge = std::make_shared<Judge>(Judge{ticket->terms});
    refill(judge, ticket);
  }
  return judge;
}

void PruneWatch::refill(const std::shared_ptr<Judge>& judge, const SharedTicket& ticket) {
  const auto read_logs = [this, judge, ticket](std::vector<Past> past) {
    loop_.in_background(
        [ticket, past = std::move(past)] { return read_pruner(assignment_of(*ticket), past); },
        [judge](Pruner pruner) {
          judge->pruner = std::move(pruner);
          for (const Task& task : std::exchange(judge->backlog, {})) {
            task();
          }
        });
  };
  const auto list = [ticket, read_logs](Books& books) -> Task {
    const Step& step = assignment_of(*ticket).work->step();
    return [read_logs, past = list_past(*books.db, ticket->experiment, step)] { read_logs(past); };
  };
  ledger_.value().read(list, [read_logs](const std::string& /*error*/) { read_logs({}); });
}

void PruneWatch::when_ready(Judge& judge, Task task) {
  if (judge.pruner) {
    task();
  } else {
    judge.backlog.push_back(std::move(task));
  }
}

void PruneWatch::prune_point(const Run& run, const std::string& reason) {
  const Ticket& ticket = *run.ticket;
  const Step& step = assignment_of(ticket).work->step();
  const Params point = point_of_trial(step, own_params(step, decode_params(ticket.params)));
  std::vector<TrialId> seeds;
  for (const PlannedTrial& seed : trials_of_point(step, point)) {
    seeds.push_back(trial_id(seed.id, decode_origin(ticket.origin)));
  }
  for (const auto& [attempt, other] : runs_) {
    other->is_pruned = other->is_pruned || std::ranges::count(seeds, attempt.trial) > 0;
  }
  ledger_.value().record(
      [seeds, reason, experiment = ticket.experiment](Books& books, LedgerUpdate& update) {
        for (const TrialId trial : seeds) {
          prune(*books.db, experiment, trial, reason, update.changes);
        }
      });
  ledger_.value().flush();
}

}  // namespace sweepq
