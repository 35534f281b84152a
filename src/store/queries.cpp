#include "store/queries.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "spec/ancestry.h"

namespace sweepq {
namespace {

/// Fills in what the `trials` table knows, which is nothing for one that has only waited.
void add_results(Database& db, TrialRow& row) {
  TrialState state{};
  std::string metrics;
  std::string note;
  DefinitionId ran_under{};
  bool is_restored = false;
  if (!db.query(
             R"(SELECT state, attempts, exit_code, seconds, metrics, metrics_key, note, definition,
                          is_restored, changed_input,
                          (SELECT hashes FROM attempts WHERE trial = id ORDER BY number DESC LIMIT 1)
                   FROM trials WHERE id = ?)",
             row.trial)
           .next(state, row.attempts, row.exit_code, row.seconds, metrics, row.metrics_key, note,
                 ran_under, is_restored, row.changed_input, row.code)) {
    return;
  }
  row.was_reused = is_success(row.state) && row.definition != ran_under;
  if (is_restored && is_success(state) && !is_success(row.state) && !is_pending(row.state)) {
    row.replacement = std::exchange(row.state, state);
  }
  row.metrics = decode_metrics(metrics);
  if (state == TrialState::queued || state == TrialState::running) {
    ++row.attempts;
  }
  if (is_pending(row.state)) {
    row.exit_code.reset();
  }
  if (row.state != TrialState::stopped) {
    row.note = note;
  }
}

std::vector<AttemptRow> list_attempts(Database& db, TrialId trial) {
  std::vector<AttemptRow> attempts;
  Rows rows = db.query(R"(SELECT number, launched, placement, code, outcome, note
                          FROM attempts WHERE trial = ? ORDER BY number)",
                       trial);
  AttemptRow row;
  std::string placement;
  std::string outcome;
  while (rows.next(row.number, row.launched, placement, row.code, outcome, row.note)) {
    row.placement = parse_as<Placement>(placement).value_or(Placement{});
    row.outcome = parse_as<Outcome>(outcome);
    attempts.push_back(row);
  }
  return attempts;
}

}  // namespace

std::vector<ExperimentRow> list_experiments(Database& db) {
  std::vector<ExperimentRow> experiments;
  Rows rows = db.query(R"(
      SELECT id, name, step, place IS NULL, definition, priority, max_parallel, max_failures,
             failures, lineup IS 'open', lineup IS 'stopped', revision, afresh, remark, time_used,
             to_come, (SELECT count(*) FROM trials WHERE held = 1 AND experiment = experiments.id)
      FROM experiments
      ORDER BY (SELECT min(id) FROM experiments AS others WHERE others.name = experiments.name),
               place)");
  ExperimentRow row;
  ExperimentSet& settings = row.settings;
  for (std::int64_t to_come = 0;
       rows.next(settings.experiment, row.name, row.step, row.is_removed, row.definition,
                 settings.priority, settings.max_parallel, settings.max_failures, settings.failures,
                 row.is_open, row.is_stopped, row.revision, row.is_afresh, row.remark,
                 row.time_used_ms, to_come, row.held);) {
    Rows counts =
        db.query("SELECT state, trials FROM counts WHERE experiment = ?", settings.experiment);
    TrialState state{};
    for (std::int64_t trials = 0; counts.next(state, trials);) {
      row.counts[state] = trials;
    }
    if (row.is_open) {
      row.counts[TrialState::waiting] +=
          std::max<std::int64_t>(to_come, row.counts.pending() == 0 ? 1 : 0);
    }
    experiments.push_back(row);
  }
  return experiments;
}

std::vector<ExperimentRow> steps_of(std::span<const ExperimentRow> experiments,
                                    const std::string& name) {
  std::vector<ExperimentRow> steps;
  std::vector<std::string> names;
  for (const ExperimentRow& row : experiments) {
    if (row.name == name && !row.is_removed) {
      steps.push_back(row);
    } else if (names.empty() || names.back() != row.name) {
      names.push_back(row.name);
    }
  }
  if (steps.empty()) {
    throw Error(fmt::format("no experiment is called '{}'", name), suggest(name, names));
  }
  return steps;
}

Params read_basis(Database& db, ExperimentId experiment) {
  return decode_params(
      db.value<std::string>("SELECT basis FROM experiments WHERE id = ?", experiment)
          .value_or("{}"));
}

DefinitionRow read_definition(Database& db, DefinitionId definition) {
  DefinitionRow row;
  if (!db.query("SELECT token, document, snapshot, code, variables FROM definitions WHERE id = ?",
                definition)
           .next(row.token, row.document, row.snapshot, row.code, row.variables)) {
    throw Error("the experiment changed while it was being read", "try again");
  }
  return row;
}

std::vector<DefinitionUse> list_definitions(Database& db) {
  std::vector<DefinitionUse> uses;
  Rows rows = db.query("SELECT id, experiment, token FROM definitions");
  for (DefinitionUse use; rows.next(use.definition, use.experiment, use.token);) {
    uses.push_back(use);
  }
  return uses;
}

std::optional<TrialId> find_trial(Database& db, std::string_view prefix) {
  const auto first = parse_trial_id(fmt::format("{:0<16}", prefix));
  const auto last = parse_trial_id(fmt::format("{:f<16}", prefix));
  if (prefix.empty() || !first || !last) {
    return std::nullopt;
  }
  const std::vector<TrialId> matches =
      db.column<TrialId>(R"(SELECT trial FROM members WHERE trial BETWEEN ?1 AND ?2
                            UNION SELECT id FROM trials WHERE id BETWEEN ?1 AND ?2 LIMIT 2)",
                         *first, *last);
  if (matches.size() > 1) {
    throw Error(fmt::format("'{}' starts the id of several trials, such as {} and {}", prefix,
                            to_string(matches[0]), to_string(matches[1])),
                "give more digits");
  }
  return matches.empty() ? std::nullopt : std::optional(matches.front());
}

std::vector<TrialRow> list_trials(Database& db, ExperimentId experiment,
                                  std::int64_t after_position, int limit) {
  std::vector<TrialRow> trials;
  Rows rows = db.query(R"(
      SELECT trial, position, definition, state, params, note, lane = ?4,
             definition = (SELECT definition FROM experiments WHERE id = ?1),
             iif(instr(origin, ?5), origin, '')
      FROM members WHERE experiment = ?1 AND position > ?2 ORDER BY position LIMIT ?3)",
                       experiment, after_position, limit, no_wait_list, parent_name);
  for (TrialRow row; rows.next(row.trial, row.position, row.definition, row.state, row.params,
                               row.note, row.is_withheld, row.is_current, row.ancestry);) {
    trials.push_back(row);
    if (!row.is_withheld || is_success(row.state)) {
      trials.back().note = row.state == TrialState::stopped ? row.note : "";
      add_results(db, trials.back());
    }
  }
  return trials;
}

Counts count_trials(Database& db, ExperimentId experiment, std::span<const TrialId> trials) {
  Counts counts;
  for (const TrialId trial : trials) {
    if (const auto state = db.value<TrialState>(
            "SELECT state FROM members WHERE trial = ? AND experiment = ?", trial, experiment)) {
      ++counts[*state];
    }
  }
  return counts;
}

std::optional<TrialState> state_of(Database& db, TrialId trial) {
  // A trial gets its own row only when the engine first fetches it.
  return db.value<TrialState>(R"(SELECT coalesce(
                                   (SELECT state FROM trials WHERE id = ?1),
                                   (SELECT state FROM members WHERE trial = ?1
                                    ORDER BY state = 'waiting' DESC)))",
                              trial);
}

Placement placement_of(Database& db, AttemptId attempt) {
  const auto text =
      db.value<std::string>("SELECT placement FROM attempts WHERE trial = ? AND number = ?",
                            attempt.trial, attempt.number);
  return parse_as<Placement>(text.value_or("")).value_or(Placement{});
}

bool is_held(Database& db, TrialId trial) {
  return db.query("SELECT 1 FROM trials WHERE id = ? AND held = 1", trial).next();
}

std::vector<AttemptEntry> list_all_attempts(Database& db, std::optional<AttemptId> after,
                                            int limit) {
  // SQLite sees ids as signed.
  const AttemptId start = after.value_or(AttemptId{TrialId{1ULL << 63U}, 0});
  Rows rows = db.query(R"(
      SELECT trial, number, name, step, launched, placement, outcome
      FROM attempts CROSS JOIN trials ON trials.id = trial
                    LEFT JOIN experiments ON experiments.id = experiment
      WHERE (trial, number) > (?, ?) AND (outcome IS NOT NULL OR state = 'running')
      ORDER BY trial, number LIMIT ?)",
                       start.trial, start.number, limit);
  std::vector<AttemptEntry> entries;
  AttemptEntry row;
  std::string placement;
  std::string ending;
  while (rows.next(row.attempt.trial, row.attempt.number, row.experiment, row.step, row.started,
                   placement, ending)) {
    AttemptEntry& entry = entries.emplace_back(row);
    entry.placement = parse_as<Placement>(placement).value_or(Placement{});
    if (const std::optional<Outcome> outcome = parse_as<Outcome>(ending)) {
      // A lost attempt may have left no word of when it started.
      entry.started = outcome->cause == Cause::loss ? row.started : outcome->started;
      entry.ended = std::max(entry.started, outcome->ended);
      entry.cause = outcome->cause;
      entry.exit_code = outcome->exit_code;
    }
  }
  return entries;
}

TrialRecord read_trial(Database& db, TrialId trial) {
  TrialRecord record{.row = {.trial = trial}, .attempts = list_attempts(db, trial)};
  TrialRow& row = record.row;
  db.query(R"(SELECT state, params, origin, definition,
                     (SELECT change FROM definitions WHERE definitions.id = definition)
              FROM trials WHERE id = ?)",
           trial)
      .next(row.state, row.params, record.origin, row.definition, record.change);

  ExperimentId experiment{};
  std::int64_t position = 0;
  Rows members = db.query(R"(SELECT experiment, position FROM members WHERE trial = ?
                             ORDER BY state IN ('waiting', 'queued', 'running') DESC, experiment)",
                          trial);
  while (members.next(experiment, position)) {
    if (record.experiments.empty()) {
      row = list_trials(db, experiment, position - 1, 1).at(0);
      record.due = db.value<TimePoint>(
          "SELECT due FROM members WHERE experiment = ? AND position = ? AND held = 0 AND due > 0",
          experiment, position);
    }
    record.experiments.push_back(experiment);
  }
  if (record.experiments.empty()) {
    add_results(db, row);
  }
  row.was_reused =
      is_success(row.state) && db.query(R"(SELECT 1 FROM members JOIN trials ON id = trial
                                 WHERE trial = ? AND members.definition != trials.definition)",
                                        trial)
                                   .next();
  if (row.is_withheld && !is_success(row.state)) {
    record.attempts.clear();  // They are an earlier run's.
    record.change.clear();
  }
  return record;
}

std::vector<std::string> notes_on_stopped(Database& db, const std::vector<TrialId>& trials) {
  std::vector<std::string> notes;
  for (const TrialId trial : trials) {
    if (const auto note = db.value<std::string>(
            "SELECT note FROM trials WHERE id = ? AND state = 'stopped' AND note != ''", trial)) {
      notes.push_back("trial " + short_name(trial) + ": " + *note);
    }
  }
  return notes;
}

}  // namespace sweepq
