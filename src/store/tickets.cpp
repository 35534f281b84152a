#include "store/tickets.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "store/backups.h"
#include "store/upkeep.h"

namespace sweepq {
namespace {

constexpr int most_due_at_once = 256;

/// The positions of a wait list's trials that are free to fetch, with `due` in a range.
std::vector<std::int64_t> positions_due(Database& db, const FetchTickets& fetch, TimePoint from,
                                        TimePoint to, int limit) {
  return db.column<std::int64_t>(R"(SELECT position FROM members INDEXED BY members_to_fetch
                                    WHERE experiment = ? AND lane = ? AND due BETWEEN ? AND ?
                                      AND state = 'waiting' AND held = 0
                                    ORDER BY due, position LIMIT ?)",
                                 fetch.experiment, fetch.wait_list, from, to, limit);
}

HeldTrial read_held(Database& db, TrialId trial) {
  HeldTrial held{.ticket = {.trial = trial}};
  Ticket& ticket = held.ticket;
  History& history = ticket.history;
  std::string asked;
  std::string metrics;
  db.query(R"(SELECT experiment, position, definition, lane, params, origin, afterwards, metrics,
                     attempts, launches, retries_used, deferrals, needs_gpu_to_itself, repeats,
                     training
              FROM trials WHERE id = ?)",
           trial)
      .next(ticket.experiment, ticket.position, held.definition, ticket.wait_list, ticket.params,
            ticket.origin, asked, metrics, history.attempts, history.launches, history.retries_used,
            history.deferrals, history.needs_gpu_to_itself, history.repeats, ticket.training);
  if (history.attempts > 0) {
    held.metrics = decode_metrics(metrics);
  }
  held.ends_as = state_after(asked);
  return held;
}

HeldTrial hold(Database& db, ExperimentId experiment, std::int64_t position) {
  TrialId trial{};
  DefinitionId definition{};
  WaitListId wait_list{};
  std::string params;
  std::string origin;
  db.query(R"(SELECT trial, definition, lane, params, origin FROM members
              WHERE experiment = ? AND position = ?)",
           experiment, position)
      .next(trial, definition, wait_list, params, origin);
  db.run(R"(INSERT INTO trials (id, experiment, position, definition, lane, params, origin)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
            ON CONFLICT DO UPDATE SET state = 'waiting', held = 1, experiment = ?2, position = ?3,
                                      definition = ?4, lane = ?5, params = ?6, origin = ?7)",
         trial, experiment, position, definition, wait_list, params, origin);
  db.run("UPDATE members SET held = 1 WHERE trial = ?", trial);
  return read_held(db, trial);
}

void record_outcome(Database& db, const RecordVerdict& record, const Outcome& outcome,
                    std::uint64_t metrics_key) {
  const AttemptId attempt = record.ticket->attempt();
  db.run(R"(INSERT INTO attempts (trial, number, launched, placement, code, outcome, note)
            VALUES (?1, ?2, ?3, '{}', '', ?4, ?5)
            ON CONFLICT DO UPDATE SET outcome = ?4, note = ?5)",
         attempt.trial, attempt.number, outcome.started, to_text(outcome), record.verdict.note);

  Metrics metrics;
  if (attempt.number > 1 && !outcome.started_over) {
    std::string earlier;
    std::uint64_t earlier_key = 0;
    db.query("SELECT metrics, metrics_key FROM trials WHERE id = ?", attempt.trial)
        .next(earlier, earlier_key);
    metrics = decode_metrics(earlier);
    metrics_key = earlier_key == metrics_key ? metrics_key : 0;  // Zero has them all read again.
  }
  metrics.update(record.metrics);
  db.run(R"(UPDATE trials SET exit_code = ?, seconds = seconds + ?, metrics = ?, metrics_key = ?,
                              training = ?
            WHERE id = ?)",
         outcome.exit_code, to_seconds(std::max(outcome.ended - outcome.started, 0ms)),
         to_text(metrics), metrics_key, record.training, attempt.trial);
}

/// The engine's verdict, corrected by what was asked for while it held the trial.
Verdict final_verdict(Database& db, const RecordVerdict& record, std::string_view asked) {
  Verdict verdict = record.verdict;
  if (verdict.state == TrialState::stopped && asked == afterwards::again) {
    verdict = {.history = {.attempts = verdict.history.attempts}};
  }
  if (const TrialState wanted = state_after(asked).value_or(TrialState::stopped);
      is_cut_off(wanted) &&
      (verdict.state == TrialState::stopped || verdict.state == TrialState::waiting)) {
    // Being paused does not count towards `max_attempts`.
    verdict.history.launches = record.ticket->history.launches;
    verdict.state = wanted;
    db.query("SELECT reason_to_prune FROM trials WHERE id = ?", record.ticket->trial)
        .next(verdict.note);
  }
  if (verdict.state == TrialState::waiting &&
      (asked == afterwards::stop || !is_wanted(db, record.ticket->trial))) {
    // An attempt's note says what comes next, which no longer holds. A target's may still.
    verdict = {.state = TrialState::stopped,
               .history = verdict.history,
               .note = record.outcome || verdict.delay > 0ms ? "" : verdict.note};
  }
  return verdict;
}

/// Nothing if the store knows better than the engine.
std::optional<std::string> reason_to_halt(Database& db, const HaltExperiment& halt) {
  // The count is lower than the engine's if the experiment has been asked for since it decided, or
  // if `--force` has discarded a failure.
  if (db.query("SELECT 1 FROM experiments WHERE id = ? AND failures >= max_failures",
               halt.experiment)
          .next()) {
    return fmt::format("{} failed, and max_failures was reached", count_of(halt.failures, "trial"));
  }
  // The engine has not seen the trials of earlier runs.
  if (halt.missing_metric.empty() ||
      db.query(R"(SELECT 1 FROM members JOIN trials ON trials.id = members.trial
                  WHERE members.experiment = ? AND instr(trials.metrics, ?))",
               halt.experiment, to_text(halt.missing_metric) + ':')
          .next()) {
    return std::nullopt;
  }
  return fmt::format("no trial has reported '{}'", halt.missing_metric);
}

}  // namespace

Fetched hold_next(Database& db, const FetchTickets& fetch, TimePoint now) {
  constexpr TimePoint fresh{};
  constexpr TimePoint put_off = fresh + 1ms;
  // The second range is only in use after the clock was set back.
  const std::array ranges{std::tuple(put_off, now, most_due_at_once),
                          std::tuple(now + longest_delay + 1ms, TimePoint::max(), most_due_at_once),
                          std::tuple(fresh, fresh, fetch.fresh)};
  Fetched fetched;
  for (const auto& [from, to, limit] : ranges) {
    for (const std::int64_t position : positions_due(db, fetch, from, to, limit)) {
      fetched.trials.push_back(hold(db, fetch.experiment, position));
    }
  }
  fetched.has_more_fresh = !positions_due(db, fetch, fresh, fresh, 1).empty();
  fetched.next_due = db.value<TimePoint>(R"(SELECT min(due) FROM members INDEXED BY members_to_fetch
                                            WHERE experiment = ? AND lane = ? AND due > 0
                                              AND state = 'waiting' AND held = 0)",
                                         fetch.experiment, fetch.wait_list);
  return fetched;
}

std::vector<HeldTrial> held_trials(Database& db) {
  std::vector<HeldTrial> held;
  for (const TrialId trial : db.column<TrialId>("SELECT id FROM trials WHERE held = 1")) {
    held.push_back(read_held(db, trial));
  }
  return held;
}

void record_launch(Database& db, const RecordLaunch& launch, const std::string& code,
                   const EncodedCode& hashes) {
  const AttemptId attempt = launch.ticket->attempt();
  db.run(R"(INSERT INTO attempts (trial, number, launched, placement, code)
            VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET placement = ?4)",
         attempt.trial, attempt.number, launch.at, to_text(launch.placement), code);
  record_attempt_code(db, attempt, hashes);
  const TrialState state = launch.state;
  if (db.run("UPDATE trials SET state = ?, note = NULL WHERE id = ? AND held = 1 AND attempts = ?",
             state, attempt.trial, attempt.number - 1) > 0) {
    db.run(R"(UPDATE members SET state = ?
              WHERE trial = ? AND state IN ('waiting', 'queued', 'running'))",
           state, attempt.trial);
  }
}

void record_code(Database& db, AttemptId attempt, const std::string& code) {
  db.run("UPDATE attempts SET code = ? WHERE trial = ? AND number = ?", code, attempt.trial,
         attempt.number);
}

void record_verdict(Database& db, const RecordVerdict& record, std::uint64_t metrics_key,
                    Changes& changes) {
  const Ticket& ticket = *record.ticket;
  const std::string asked =
      db.value<std::string>("SELECT afterwards FROM trials WHERE id = ?", ticket.trial)
          .value_or("");
  if (record.outcome) {
    record_outcome(db, record, *record.outcome, metrics_key);
  } else {
    db.run("DELETE FROM attempts WHERE trial = ? AND number = ?", ticket.trial,
           ticket.attempt().number);
  }

  const Verdict verdict = final_verdict(db, record, asked);
  const History& history = verdict.history;
  db.run(R"(UPDATE trials SET state = ?, held = 0, afterwards = NULL, note = ?, attempts = ?,
                              launches = ?, retries_used = ?, deferrals = ?,
                              needs_gpu_to_itself = ?, repeats = ?
            WHERE id = ?)",
         verdict.state, verdict.note, history.attempts, history.launches, history.retries_used,
         history.deferrals, history.needs_gpu_to_itself, history.repeats, ticket.trial);
  if (verdict.state == TrialState::paused && record.outcome) {
    add_to_last_attempt(db, ticket.trial, "paused: " + verdict.note);
  }
  if (asked == afterwards::afresh) {
    db.run("UPDATE trials SET state = 'stopped' WHERE id = ? AND state = 'waiting'", ticket.trial);
    set_aside(db, ticket.trial, ticket.experiment);
    announce_wait_lists(db, ticket.trial, changes);
    return;
  }
  // One that was only handed back takes its old place in the order. A success counts even for an
  // experiment that had given up on it.
  const bool is_put_off = record.outcome || !verdict.note.empty();
  db.run(R"(UPDATE members
            SET held = 0, due = ?1, note = iif(state = 'stopped' OR lane = ?4, note, NULL),
                state = iif(state IN ('waiting', 'queued', 'running') OR ?2 = 'succeeded', ?2, state)
            WHERE trial = ?3)",
         is_put_off ? record.at + verdict.delay : TimePoint{}, verdict.state, ticket.trial,
         no_wait_list);
  if (verdict.state == TrialState::waiting) {
    announce_wait_lists(db, ticket.trial, changes);
  } else if (verdict.state == TrialState::failed) {
    db.run("UPDATE experiments SET failures = failures + 1 WHERE id = ?", ticket.experiment);
  }
  settle_backup(db, ticket.trial);
}

void record_metrics(Database& db, const TrialRow& trial) {
  db.run("UPDATE trials SET metrics = ?, metrics_key = ? WHERE id = ? AND attempts = ?",
         to_text(trial.metrics), trial.metrics_key, trial.trial, trial.attempts);
}

void halt(Database& db, const HaltExperiment& halt, Changes& changes) {
  if (const std::optional<std::string> reason = reason_to_halt(db, halt)) {
    db.run(
        "UPDATE members SET state = 'stopped', note = ? WHERE experiment = ? AND state = 'waiting'",
        *reason, halt.experiment);
    db.run("UPDATE experiments SET lineup = 'stopped' WHERE id = ? AND lineup = 'open'",
           halt.experiment);
    stop_unwanted(db);
  } else {
    changes.asked_for.push_back(halt.experiment);
    announce_wait_lists(db, halt.experiment, changes);
  }
}

}  // namespace sweepq
