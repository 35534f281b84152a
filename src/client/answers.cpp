#include "client/answers.h"

#include <algorithm>

#include <fmt/format.h>

#include "catalog/attempt_review.h"
#include "model/best.h"
#include "runner/live_commands.h"
#include "runner/trial_metrics.h"
#include "spec/links.h"
#include "spec/prune_rule.h"
#include "store/desired_trials.h"
#include "store/queries.h"
#include "store/tickets.h"
#include "targets/kind.h"

namespace sweepq {
namespace {

constexpr int page_size = 5000;

bool is_remote(const SharedTicket& ticket) {
  return step_on_target_of(*ticket).context->step().traits.is_remote;
}

bool is_on_cluster(const SharedTicket& ticket) {
  return step_on_target_of(*ticket).context->step().traits.is_cluster();
}

Metrics read_metrics(AttemptId attempt, const StepOnTarget& step_on_target) {
  MetricReader reader = step_on_target.reader_for(attempt);
  reader.read(/*has_ended=*/true);
  return reader.latest();
}

/// Returns whether the row was out of date.
bool refresh_metrics(StoreSession& session, TrialRow& row) {
  if (row.attempts == 0 || is_pending(row.state)) {
    return false;
  }
  const auto step_on_target = session.catalog.step_on_target(*session.db, row.definition);
  if (row.metrics_key == step_on_target->metrics_key) {
    return false;
  }
  row.metrics_key = step_on_target->metrics_key;
  // What a changed pattern found must go, unless the logs have, and it is all that we have.
  if (path_exists(session.workspace.attempt_dir({row.trial, row.attempts}))) {
    for (const MetricSpec& metric : step_on_target->context->step().metrics) {
      row.metrics.erase(metric.name);
    }
  }
  row.metrics.update(read_trial_metrics(session.workspace, {row.trial, row.attempts},
                                        step_on_target->query, /*has_ended=*/true));
  return true;
}

/// May shorten the page, so that the store's thread is not kept from its other work for long.
void refresh_page(StoreSession& session, std::vector<TrialRow>& page) {
  const Stopwatch stopwatch;
  std::vector<TrialRow> refreshed;
  for (auto row = page.begin(); row != page.end(); ++row) {
    if (!refreshed.empty() && stopwatch.elapsed() > 1s) {
      page.erase(row, page.end());
      break;
    }
    if (refresh_metrics(session, *row)) {
      refreshed.push_back(*row);
    }
  }
  try {
    Transaction transaction(*session.db);
    for (const TrialRow& row : refreshed) {
      record_metrics(*session.db, row);
    }
    transaction.commit();
  } catch (const StoreError&) {
    return;  // On a full disk they are just read again next time.
  }
}

std::vector<TrialRow> fresh_page(StoreSession& session, const ExperimentRow& step,
                                 std::int64_t after) {
  std::vector<TrialRow> page = list_trials(*session.db, step.settings.experiment, after, page_size);
  // Points that earlier flags added are ranked with the latest, so they need its metrics.
  for (TrialRow& row : page) {
    row.definition = step.definition;
  }
  refresh_page(session, page);
  return page;
}

Layout layout_of(const StepContext& context) {
  const Step& step = context.step();
  Layout layout{
      .experiment = context.experiment.name,
      .step = step.name,
      .objective = step.objective,
      .further_objectives = step.further_objectives,
      .seed_names = seed_names_of(step),
      .snapshot = context.step().traits.is_remote ? "" : context.frozen_folder.value_or(""),
      .metric_specs = step.metrics,
      .prunes = step.prune != nullptr};
  for (const Expression& requirement : step.search.require) {
    layout.requirements.push_back(requirement.text());
  }
  if (step.resources.varying.empty()) {
    layout.gpus = step.resources.fixed.gpus;
    layout.nodes = step.resources.fixed.nodes;
  }
  for (const MetricSpec& metric : step.metrics) {
    layout.metrics.push_back(metric.name);
  }
  if (step.links) {
    for (const Need& need : step.links->needs) {
      layout.needs.push_back(need.step);
    }
    layout.for_each = step.links->for_each ? step.links->for_each->step : "";
  }
  if (step.progress) {
    layout.counter = step.progress->metric;
  } else if (step.prune) {
    layout.counter = step.prune->step.value_or("");
  }
  return layout;
}

}  // namespace

StatusReply status_of(std::span<const ExperimentRow> experiments) {
  StatusReply reply;
  for (const ExperimentRow& experiment : experiments) {
    if (reply.experiments.empty() || reply.experiments.back().name != experiment.name) {
      reply.experiments.push_back({experiment.name});
    }
    if (!experiment.is_removed) {
      reply.experiments.back().counts += experiment.counts;
      reply.experiments.back().steps.push_back({experiment.step, experiment.counts});
    }
  }
  return reply;
}

ResultsReply answer(StoreSession& session, const ResultsRequest& request) {
  Database& db = *session.db;
  const std::vector<ExperimentRow> steps = steps_of(list_experiments(db), request.experiment);
  if (request.step >= steps.size()) {
    throw Error("the experiment changed while it was being read", "try again");
  }
  const ExperimentRow& step = steps[request.step];
  ResultsReply reply{layout_of(*session.catalog.step_on_target(db, step.definition)->context),
                     fresh_page(session, step, request.after_position)};
  reply.layout.steps = steps.size();
  reply.layout.remark = step.remark;
  reply.layout.is_stopped = step.is_stopped;
  if (reply.trials.empty() && request.after_position != INT64_MAX) {
    reply.layout.code = find_code_versions(db, step.settings.experiment);
  }
  return reply;
}

void refresh_step(StoreSession& session, const ExperimentRow& step) {
  for (auto page = fresh_page(session, step, 0); !page.empty();) {
    page = fresh_page(session, step, page.back().position);
  }
}

MembersReply answer(StoreSession& session, const MembersRequest& request) {
  Database& db = *session.db;
  MembersReply reply;
  for (const TrialId trial : request.trials) {
    if (std::optional<MemberRow> row = find_as_member(db, trial)) {
      reply.members.push_back(std::move(*row));
    }
  }
  for (const ExperimentRow& row : list_experiments(db)) {
    if (request.trials.empty() && row.name == request.experiment && row.step == request.step) {
      reply = {list_members(db, row.settings.experiment, /*former_too=*/true),
               encode_params(read_basis(db, row.settings.experiment)), Duration(row.time_used_ms)};
    }
  }
  return reply;
}

StatesReply answer(StoreSession& session, const StatesRequest& request) {
  StatesReply reply;
  for (const TrialId trial : request.trials) {
    reply.states.push_back(state_of(*session.db, trial));
  }
  return reply;
}

CodeReply answer(StoreSession& session, const CodeRequest& request) {
  Database& db = *session.db;
  ExperimentId experiment{};
  for (const ExperimentRow& row : list_experiments(db)) {
    if (row.name == request.experiment && row.step == request.step) {
      experiment = row.settings.experiment;
    }
  }
  if (!request.outdated.empty()) {
    return {.trials = list_trials_of_code(db, request.outdated, experiment)};
  }
  return {list_code(db, request.step_identity, experiment),
          list_reruns(db, request.step_identity, experiment)};
}

TrialReply answer(StoreSession& session, const TrialRequest& request) {
  Database& db = *session.db;
  const std::optional<TrialId> trial = find_trial(db, request.prefix);
  if (!trial) {
    throw Error(fmt::format("no trial's id starts with '{}'", request.prefix),
                "`sweepq results` lists them");
  }
  TrialRecord record = read_trial(db, *trial);
  TrialReply reply{.row = std::move(record.row),
                   .attempts = std::move(record.attempts),
                   .due = record.due,
                   .change = record.change,
                   .origin = record.origin,
                   .other_runs = other_runs_of(db, *trial)};
  reply.code = read_code(db, reply.row.code);
  const std::vector<ExperimentRow> experiments = list_experiments(db);
  for (const ExperimentId id : record.experiments) {
    const auto experiment = std::ranges::find(
        experiments, id, [](const ExperimentRow& row) { return row.settings.experiment; });
    if (reply.experiments.empty()) {
      reply.row.definition = experiment->definition;
      refresh_metrics(session, reply.row);
      const auto step_on_target = session.catalog.step_on_target(db, experiment->definition);
      const Step& step = step_on_target->context->step();
      reply.metrics = step.metrics;
      reply.counter = step.progress.value_or(Progress{"step"}).metric;
      reply.step = step_on_target->step_shown;
    }
    reply.experiments.push_back(experiment->name);
  }
  return reply;
}

AttemptsReply answer(StoreSession& session, const AttemptsRequest& request) {
  return {list_all_attempts(*session.db, request.after, page_size)};
}

void collect_ended_attempts(StoreSession& session) {
  Database& db = *session.db;
  const std::vector<HeldTrial> held = held_trials(db);
  if (held.empty()) {
    return;
  }
  Transaction transaction(db);
  Changes unheard;
  LiveCommands live_commands;
  std::map<std::string, std::function<Sighting(const Job&)>> finders;
  const auto find_job = [&finders](const Job& job) {
    const StepContext& context = *job.context;
    return finders.try_emplace(context.target_key(), context.target->job_finder())
        .first->second(job);
  };
  for (const HeldTrial& trial : held) {
    const AttemptId attempt = trial.ticket.attempt();
    const AttemptFolder folder(session.workspace.attempt_dir(attempt));
    const SharedTicket ticket = session.catalog.ticket(db, trial);
    const StepOnTarget& step_on_target = step_on_target_of(*ticket);
    const std::vector<SharedTicket> targets = on_each_target(ticket);
    if (std::ranges::any_of(targets, is_remote)) {
      continue;  // Only its host can say whether it has ended for good.
    }
    const auto on_cluster = std::ranges::find_if(targets, is_on_cluster);
    const bool may_be_queued = on_cluster != targets.end();
    const Sighting sighting = may_be_queued ? find_job(job_of(**on_cluster)) : look_at(folder);
    if (sighting.state == Sighting::State::unclaimed &&
        (may_be_queued || live_commands.token_of(folder))) {
      continue;  // It is pending, or its folder was deleted under it.
    }

    RecordVerdict record{
        .ticket = ticket, .verdict = {.history = ticket->history}, .at = wall_time()};
    if (sighting.state != Sighting::State::unclaimed) {
      // A lost one stays held: judging it may take `done_when`, and a reader runs nothing.
      const bool is_lost =
          sighting.state == Sighting::State::orphaned && find_survivors(sighting.claim).empty();
      const Placement placement = sighting.claim.placement.host.empty() ? placement_of(db, attempt)
                                                                        : sighting.claim.placement;
      record_launch(db,
                    {ticket, placement, sighting.claim.taken,
                     is_lost ? TrialState::waiting : TrialState::running},
                    step_on_target.code, session.catalog.code_at(*ticket, sighting.claim.taken));
      if (sighting.state != Sighting::State::ended) {
        continue;
      }
      const AttemptEnded end =
          reviewed(*ticket, {attempt, sighting.outcome, read_metrics(attempt, step_on_target)});
      record.outcome = end.outcome;
      record.verdict = judge(*ticket, end.outcome);
      record.metrics = end.metrics;
    }
    record_verdict(db, record, step_on_target.metrics_key, unheard);
  }
  transaction.commit();
}

}  // namespace sweepq
