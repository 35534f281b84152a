#include "store/backups.h"

#include "store/folder_moves.h"
#include "store/queries.h"
#include "store/upkeep.h"

namespace sweepq {
namespace {

/// `owner` is the trial that it is kept for, or nothing if it is that trial again.
void change_id(Database& db, TrialId from, TrialId to, std::optional<TrialId> owner) {
  move_folders_later(db, from, to);
  db.run(R"(UPDATE trials SET id = ?2, belongs_to = ?3, is_restored = ?3 IS NULL, held = 0,
                              afterwards = NULL
            WHERE id = ?1)",
         from, to, owner);
  db.run("UPDATE attempts SET trial = ?2 WHERE trial = ?1", from, to);
}

/// The experiments that were given the backup have the trial itself again.
void take_back_members(Database& db, TrialId trial) {
  db.run(
      R"(UPDATE OR IGNORE members SET trial = ?1, state = (SELECT state FROM trials WHERE id = ?1)
            WHERE trial = ?2)",
      trial, backup_of(trial));
  // Those that are left have asked for the trial meanwhile, and so have both.
  for (const ExperimentId experiment : db.column<ExperimentId>(
           "DELETE FROM members WHERE trial = ? RETURNING experiment", backup_of(trial))) {
    recount(db, experiment);
  }
}

void restore(Database& db, TrialId trial, bool was_attempted) {
  if (was_attempted) {
    change_id(db, trial, failed_replacement_of(trial), trial);
  } else {
    move_folders_later(db, trial, std::nullopt);
    db.run("DELETE FROM trials WHERE id = ?", trial);
  }
  change_id(db, backup_of(trial), trial, std::nullopt);
  take_back_members(db, trial);
}

/// For a point that a search forgot when it began afresh, and has not chosen again.
void settle_forgotten(Database& db, TrialId trial) {
  ExperimentId search{};
  std::string desired;
  bool is_replaced = false;
  db.query(R"(SELECT experiment, lineup,
                     lineup = 'final'
                     AND NOT EXISTS (SELECT 1 FROM members WHERE trial = ?1)
                     AND EXISTS (SELECT 1 FROM counts WHERE counts.experiment = trials.experiment
                                                        AND state = 'succeeded' AND counts.trials > 0)
              FROM trials JOIN experiments ON experiments.id = experiment WHERE trials.id = ?1)",
           backup_of(trial))
      .next(search, desired, is_replaced);
  if (desired == "open") {
    return;
  }
  if (is_replaced) {
    discard(db, backup_of(trial));
    return;
  }
  restore(db, trial, /*was_attempted=*/false);
  if (desired == "stopped") {
    db.run(R"(INSERT OR IGNORE INTO members (experiment, position, trial, definition, lane, state,
                                             params, origin)
              SELECT ?1, (SELECT coalesce(max(position), 0) + 1 FROM members WHERE experiment = ?1),
                     id, (SELECT definition FROM experiments WHERE id = ?1), lane, state, params,
                     origin
              FROM trials WHERE id = ?2 AND state IN ('succeeded', 'pruned', 'paused'))",
           search, trial);
    recount(db, search);
  }
}

}  // namespace

void set_aside(Database& db, TrialId trial, ExperimentId asker) {
  const TrialId backup = backup_of(trial);
  if (state_of(db, failed_replacement_of(trial))) {
    discard(db, failed_replacement_of(trial));
  }
  const bool has_run = db.query("SELECT 1 FROM trials WHERE id = ? AND attempts > 0", trial).next();
  if (has_run && !state_of(db, backup)) {
    change_id(db, trial, backup, trial);
    db.run("UPDATE trials SET experiment = ? WHERE id = ?", asker, backup);
    db.run(R"(UPDATE members SET trial = ?
              WHERE trial = ? AND experiment != ? AND state IN ('succeeded', 'pruned', 'paused'))",
           backup, trial, asker);
  }
  discard(db, trial);
}

bool recover_from_folders(Database& db, const Workspace& workspace, TrialId trial) {
  int attempts = 0;
  while (path_exists(workspace.attempt_dir({trial, attempts + 1}))) {
    ++attempts;
  }
  if (attempts == 0 || has_folders_to_move(db, trial)) {
    return false;
  }
  db.run(R"(INSERT INTO trials (id, state, held, experiment, position, definition, lane, params,
                                origin, attempts)
            VALUES (?, 'stopped', 0, 0, 0, 0, 0, '{}', '', ?))",
         trial, attempts);
  return true;
}

void settle_backup(Database& db, TrialId trial) {
  const std::optional<TrialState> old = state_of(db, backup_of(trial));
  if (!old) {
    return;
  }
  std::optional<TrialState> state;
  bool is_in_engine = false;
  bool was_attempted = false;
  db.query("SELECT state, held, attempts > 0 FROM trials WHERE id = ?", trial)
      .next(state, is_in_engine, was_attempted);
  if (state == TrialState::succeeded || (state && is_cut_off(*state) && was_attempted)) {
    take_back_members(db, trial);
    discard(db, backup_of(trial));
  } else if (is_in_engine || is_wanted(db, trial)) {
    return;
  } else if (!state && !db.query("SELECT 1 FROM members WHERE trial = ?", trial).next()) {
    settle_forgotten(db, trial);
  } else if (is_success(*old) || !was_attempted) {
    restore(db, trial, was_attempted);
  }
}

void settle_backups(Database& db) {
  for (const TrialId trial :
       db.column<TrialId>("SELECT DISTINCT belongs_to FROM trials WHERE belongs_to IS NOT NULL")) {
    settle_backup(db, trial);
  }
}

}  // namespace sweepq
