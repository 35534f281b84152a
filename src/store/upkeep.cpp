#include "store/upkeep.h"

namespace sweepq {

void recall(Database& db, TrialId trial, std::string_view then, Changes& changes) {
  db.run("UPDATE trials SET afterwards = ? WHERE id = ?", then, trial);
  changes.recalls.push_back({trial, then != afterwards::redefine});
}

bool is_wanted(Database& db, TrialId trial) {
  return db
      .query("SELECT 1 FROM members WHERE trial = ? AND state IN ('waiting', 'queued', 'running')",
             trial)
      .next();
}

void renew(Database& db, TrialId trial) {
  db.run(R"(UPDATE trials SET state = 'waiting', launches = 0, retries_used = 0, deferrals = 0,
                              needs_gpu_to_itself = 0, note = NULL
            WHERE id = ?)",
         trial);
}

void discard(Database& db, TrialId trial) {
  db.run("INSERT OR REPLACE INTO discarded SELECT id, attempts FROM trials WHERE id = ?", trial);
  db.run("DELETE FROM trials WHERE id = ?", trial);
  db.run("DELETE FROM attempts WHERE trial = ?", trial);
  db.run(R"(UPDATE members
            SET held = 0, due = 0, note = 'another experiment ran it afresh',
                state = iif(state IN ('waiting', 'queued', 'running'), 'waiting', 'stopped')
            WHERE trial = ?)",
         trial);
}

void stop_unwanted(Database& db) {
  db.run(R"(UPDATE trials SET state = 'stopped'
            WHERE state = 'waiting' AND held = 0
              AND NOT EXISTS (SELECT 1 FROM members WHERE trial = id AND members.state = 'waiting'))");
}

void recount(Database& db, ExperimentId experiment) {
  Counts counts;
  Rows rows = db.query("SELECT state FROM members WHERE experiment = ?", experiment);
  for (TrialState state{}; rows.next(state);) {
    ++counts[state];
  }
  for (const std::string_view state : trial_state_names.names) {
    db.run("INSERT OR REPLACE INTO counts VALUES (?, ?, ?)", experiment, state,
           counts[trial_state_names.parse(state)]);
  }
}

void announce_lanes(Database& db, ExperimentId experiment, Changes& changes) {
  // From lane to lane through the index, rather than through every row.
  LaneFilled filled{.experiment = experiment, .lane = LaneId{-1}};
  while (db.query(R"(SELECT lane, due FROM members INDEXED BY members_to_fetch
                     WHERE experiment = ? AND lane > ? AND state = 'waiting' AND held = 0
                     ORDER BY lane, due LIMIT 1)",
                  experiment, filled.lane)
             .next(filled.lane, filled.due)) {
    changes.lanes.push_back(filled);
  }
}

void announce_lanes(Database& db, TrialId trial, Changes& changes) {
  Rows rows = db.query(R"(SELECT experiment, lane, due FROM members INDEXED BY members_by_trial
                          WHERE trial = ? AND state = 'waiting' AND held = 0)",
                       trial);
  for (LaneFilled filled; rows.next(filled.experiment, filled.lane, filled.due);) {
    changes.lanes.push_back(filled);
  }
}

void move_discarded_to_trash(Database& db, const Workspace& workspace) {
  bool moved_any = false;
  {
    Rows rows = db.query("SELECT trial, attempts FROM discarded");
    for (AttemptId last; rows.next(last.trial, last.number); moved_any = true) {
      workspace.move_to_trash(workspace.trial_dir(last.trial));
      for (int number = 1; number <= last.number + 1; ++number) {
        workspace.move_to_trash(workspace.attempt_dir({last.trial, number}));
      }
    }
  }
  if (moved_any) {
    db.run("DELETE FROM discarded");
  }
}

}  // namespace sweepq
