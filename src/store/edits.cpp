#include "store/edits.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "store/backups.h"
#include "store/queries.h"
#include "store/upkeep.h"

namespace sweepq {
namespace {

/// Puts the selection in two temporary tables, for the statements that follow.
void choose(Database& db, const Selection& selection) {
  db.execute(R"(CREATE TEMP TABLE IF NOT EXISTS chosen_experiments (id INTEGER PRIMARY KEY);
                CREATE TEMP TABLE IF NOT EXISTS chosen_trials (id INTEGER PRIMARY KEY);
                DELETE FROM chosen_experiments;
                DELETE FROM chosen_trials)");
  for (const ExperimentId experiment : selection.experiments) {
    db.run("INSERT OR IGNORE INTO chosen_experiments VALUES (?)", experiment);
  }
  for (const TrialId trial : selection.trials) {
    db.run("INSERT OR IGNORE INTO chosen_trials VALUES (?)", trial);
  }
}

/// The experiments that the selection touches.
std::vector<ExperimentId> touched_experiments(Database& db) {
  return db.column<ExperimentId>(R"(SELECT id FROM chosen_experiments
                                    UNION SELECT experiment FROM members WHERE trial IN chosen_trials)");
}

/// The held trials that the selection covers, removed ones that are still running among them.
std::vector<TrialId> chosen_held(Database& db) {
  return db.column<TrialId>(R"(
      SELECT id FROM trials
      WHERE held = 1
        AND (id IN chosen_trials OR experiment IN chosen_experiments
             OR EXISTS (SELECT 1 FROM members
                        WHERE trial = trials.id AND members.experiment IN chosen_experiments)))");
}

bool is_wanted_outside_selection(Database& db, TrialId trial) {
  return db
      .query(R"(SELECT 1 FROM members
                WHERE trial = ? AND state IN ('waiting', 'queued', 'running')
                  AND trial NOT IN chosen_trials AND experiment NOT IN chosen_experiments)",
             trial)
      .next();
}

/// What was skipped may now have its turn. Returns how many stopped steps go on.
std::int64_t reopen_reconciled_steps(Database& db, bool has_retried, bool stopped_too,
                                     Changes& changes) {
  std::int64_t resumed = 0;
  for (const ExperimentId step : db.column<ExperimentId>(R"(
           SELECT id FROM experiments
           WHERE lineup IS NOT NULL
             AND name IN (SELECT name FROM experiments
                          WHERE id IN chosen_experiments
                             OR id IN (SELECT experiment FROM members WHERE trial IN chosen_trials)))")) {
    // The user's `stop` stands, unless a retried trial could not start without the reconciler.
    resumed += db.run(R"(
        UPDATE experiments SET lineup = 'open'
        WHERE id = ?1 AND lineup = 'stopped'
          AND (?2 OR EXISTS (SELECT 1 FROM members
                             WHERE experiment = ?1 AND lane = ?3 AND state = 'waiting')))",
                      step, stopped_too, no_wait_list);
    db.run(R"(UPDATE experiments SET lineup = 'open', revision = revision + 1
              WHERE id = ? AND (lineup = 'open' OR (lineup = 'final' AND ?)))",
           step, has_retried);
    changes.asked_for.push_back(step);
  }
  return resumed;
}

/// The experiment for which the trial was to be replaced, if its old result was put back instead.
std::optional<ExperimentId> find_failed_replacer(Database& db, TrialId trial) {
  return db.value<ExperimentId>(R"(
      SELECT members.experiment FROM members JOIN trials ON id = trial
      WHERE trial = ? AND is_restored AND trials.state IN ('succeeded', 'pruned', 'paused')
        AND members.state IN ('failed', 'stopped'))",
                                trial);
}

/// A slip of the finger must not delete a trial.
void require_whole_name(const std::string& name, TrialId trial) {
  if (name.size() < short_name(trial).size()) {
    throw Error(
        fmt::format("nothing was deleted, since '{}' is only the start of a trial's name", name),
        fmt::format("if you mean {0}, give that", short_name(trial)));
  }
}

void require_nothing_pending(Database& db) {
  const auto pending = db.value<std::int64_t>(R"(
      SELECT count(*) FROM (
        SELECT trial FROM members
        WHERE (experiment IN chosen_experiments OR trial IN chosen_trials)
          AND state IN ('waiting', 'queued', 'running')
        UNION SELECT id FROM trials
        WHERE held = 1 AND (experiment IN chosen_experiments OR id IN chosen_trials)))");
  if (pending == 0 &&
      db.query("SELECT 1 FROM experiments WHERE id IN chosen_experiments AND lineup = 'open'")
          .next()) {
    throw Error("nothing was deleted, with trials still to come", "`sweepq stop` first");
  }
  if (pending == 0 && db.query(R"(
          SELECT 1 FROM experiments AS ours JOIN experiments AS later
                          ON later.name = ours.name AND later.place > ours.place
          WHERE ours.id IN (SELECT experiment FROM members WHERE trial IN chosen_trials)
            AND (later.lineup = 'open'
                 OR EXISTS (SELECT 1 FROM counts
                            WHERE experiment = later.id AND trials > 0
                              AND state IN ('waiting', 'queued', 'running'))))")
                          .next()) {
    throw Error("nothing was deleted, since a later step may still need it", "`sweepq stop` first");
  }
  if (pending > 0) {
    throw Error(fmt::format("nothing was deleted, with {} still waiting or running",
                            count_of(*pending, "trial")),
                "`sweepq stop` first");
  }
}

}  // namespace

Selection select(Database& db, const std::vector<std::string>& names, bool to_delete) {
  if (names.empty()) {
    return {.experiments = db.column<ExperimentId>("SELECT id FROM experiments"),
            .is_everything = true};
  }
  Selection selection;
  for (const std::string& name : names) {
    if (const auto steps =
            db.column<ExperimentId>("SELECT id FROM experiments WHERE name = ?", name);
        !steps.empty()) {
      selection.experiments.insert(selection.experiments.end(), steps.begin(), steps.end());
    } else if (const std::optional<TrialId> trial = find_trial(db, name)) {
      if (to_delete) {
        require_whole_name(name, *trial);
      }
      selection.trials.push_back(*trial);
    } else {
      throw Error(fmt::format("no experiment or trial is called '{}'", name),
                  suggest(name, db.column<std::string>("SELECT DISTINCT name FROM experiments")));
    }
  }
  return selection;
}

EditResult stop(Database& db, const Selection& selection, Changes& changes) {
  Transaction transaction(db);
  choose(db, selection);
  EditResult result;
  for (const TrialId trial : chosen_held(db)) {
    if (is_wanted_outside_selection(db, trial)) {
      changes.recalls.push_back({trial, /*even_if_running=*/false});
    } else {
      recall(db, trial, afterwards::stop, changes);
      result.recalled.push_back(trial);
    }
  }
  // Those that were recalled keep their state until their processes have gone.
  result.trials = std::ssize(result.recalled) + db.run(R"(
      UPDATE members SET state = 'stopped', note = NULL
      WHERE (experiment IN chosen_experiments OR trial IN chosen_trials)
        AND (state IN ('waiting', 'queued', 'running')
             OR (state = 'paused' AND trial IN chosen_trials))
        AND (held = 0 OR (SELECT afterwards FROM trials WHERE id = trial) IS NOT 'stop'))");
  db.run(
      "UPDATE experiments SET lineup = 'stopped' WHERE id IN chosen_experiments AND lineup = "
      "'open'");
  stop_unwanted(db);
  transaction.commit();
  return result;
}

EditResult retry(Database& db, const Selection& selection, bool stopped_too, Changes& changes,
                 const RetryCheck& check) {
  Transaction transaction(db);
  choose(db, selection);
  const std::vector<TrialId> trials = db.column<TrialId>(
      R"(SELECT DISTINCT trial FROM members
         WHERE (experiment IN chosen_experiments OR trial IN chosen_trials)
           AND (state = 'failed' OR (state = 'stopped' AND (? OR trial IN chosen_trials))
                OR (state IN ('pruned', 'paused') AND trial IN chosen_trials)))",
      stopped_too);
  db.run(
      "UPDATE trials SET is_spared = 1 WHERE state IN ('pruned', 'paused') AND id IN "
      "chosen_trials");
  for (const TrialId trial : trials) {
    // It may be under way for another experiment.
    std::optional<TrialState> state_if_held;
    std::string asked;
    db.query("SELECT state, afterwards FROM trials WHERE id = ? AND held = 1", trial)
        .next(state_if_held, asked);
    if (const std::optional<ExperimentId> asker = find_failed_replacer(db, trial)) {
      set_aside(db, trial, *asker);
    } else if (!state_if_held) {
      renew(db, trial);
    } else if (asked == afterwards::stop) {
      recall(db, trial, afterwards::again, changes);
    }
    db.run(R"(UPDATE members INDEXED BY members_by_trial SET state = ?, due = 0, note = NULL
              WHERE trial = ? AND (experiment IN chosen_experiments OR trial IN chosen_trials))",
           state_if_held.value_or(TrialState::waiting), trial);
  }
  for (const ExperimentId experiment : touched_experiments(db)) {
    db.run("UPDATE experiments SET failures = 0 WHERE id = ?", experiment);
    changes.asked_for.push_back(experiment);
    announce_wait_lists(db, experiment, changes);
  }
  const std::int64_t searches = reopen_reconciled_steps(db, !trials.empty(), stopped_too, changes);
  if (check) {
    check(db.column<DefinitionId>(R"(
        SELECT definition FROM members
        WHERE (experiment IN chosen_experiments OR trial IN chosen_trials) AND state = 'waiting'
        UNION SELECT definition FROM experiments WHERE id IN chosen_experiments AND lineup = 'open')"));
  }
  transaction.commit();
  return {.trials = trials.empty() ? searches : std::ssize(trials)};
}

EditResult clean(Database& db, const Selection& selection, bool only_count) {
  Transaction transaction(db);
  choose(db, selection);
  require_nothing_pending(db);
  const std::vector<ExperimentId> touched = touched_experiments(db);
  const std::vector<TrialId> trials = db.column<TrialId>(R"(
      SELECT id FROM trials
      WHERE id IN chosen_trials
         OR (held = 0 AND belongs_to IS NULL
             AND NOT EXISTS (SELECT 1 FROM members
                             WHERE trial = trials.id
                               AND members.experiment NOT IN chosen_experiments)
             AND (? OR experiment IN chosen_experiments
                  OR EXISTS (SELECT 1 FROM members WHERE trial = trials.id))))",
                                                         selection.is_everything);
  EditResult result{.trials = std::ranges::count_if(trials, [&](TrialId trial) {
                      return db.query("SELECT 1 FROM attempts WHERE trial = ?", trial).next();
                    })};
  if (only_count) {
    return result;
  }
  db.run("DELETE FROM members WHERE experiment IN chosen_experiments OR trial IN chosen_trials");
  for (const TrialId trial : trials) {
    for (const TrialId own :
         db.column<TrialId>("SELECT id FROM trials WHERE belongs_to = ?", trial)) {
      discard(db, own);
    }
    discard(db, trial);
  }
  db.run("DELETE FROM kept_code WHERE experiment IN chosen_experiments");
  if (selection.is_everything) {
    db.execute("DELETE FROM code; DELETE FROM reruns");
  }
  for (const ExperimentId experiment : touched) {
    recount(db, experiment);
  }
  db.run("DELETE FROM counts WHERE experiment IN chosen_experiments");
  db.run("DELETE FROM definitions WHERE experiment IN chosen_experiments");
  db.run("DELETE FROM experiments WHERE id IN chosen_experiments");
  transaction.commit();
  return result;
}

}  // namespace sweepq
