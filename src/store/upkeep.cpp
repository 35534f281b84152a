#include "store/upkeep.h"

#include "engine/desired_trials.h"
#include "spec/job_list.h"
#include "store/backups.h"
#include "store/code_records.h"
#include "store/folder_moves.h"
#include "store/queries.h"

namespace sweepq {
namespace {

/// The files of such a job have the last word, so its owner can delete them to run it again.
bool tells_when_done(const Step& step, TrialId trial) {
  return step.jobs && !step.jobs->script(step.jobs->index_of(trial)).done_when.empty();
}

}  // namespace

std::optional<TrialState> state_after(std::string_view request) {
  if (request.empty() || request == afterwards::redefine) {
    return std::nullopt;
  }
  if (request == afterwards::pause) {
    return TrialState::paused;
  }
  return request == afterwards::prune ? TrialState::pruned : TrialState::stopped;
}

void recall(Database& db, TrialId trial, std::string_view then, Changes& changes) {
  db.run("UPDATE trials SET afterwards = ? WHERE id = ?", then, trial);
  const std::optional<TrialState> state = state_after(then);
  changes.recalls.push_back({trial, state.has_value(), state.value_or(TrialState::stopped)});
}

Asked ask_for(Database& db, const Workspace& workspace, ExperimentId experiment, const Step& step,
              TrialId trial, bool afresh, Changes& changes) {
  if (!step.reruns.empty()) {
    drop_other_runs(db, experiment, trial);
  }
  Asked found;
  std::string asked_meanwhile;
  if (!db.query("SELECT state, held, afterwards FROM trials WHERE id = ?", trial)
           .next(found.state, found.is_held, asked_meanwhile)) {
    if (afresh && recover_from_folders(db, workspace, trial)) {
      set_aside(db, trial, experiment);
    }
    return found;
  }
  if (found.is_held) {
    if (afresh) {
      recall(db, trial, afterwards::afresh, changes);
    } else if (asked_meanwhile == afterwards::stop) {
      recall(db, trial, afterwards::again, changes);
    } else if (asked_meanwhile.empty()) {
      recall(db, trial, afterwards::redefine, changes);
    }
    return found;
  }
  if (afresh) {
    set_aside(db, trial, experiment);
  } else if (is_result_for(found.state, step) &&
             (found.state != TrialState::succeeded || !tells_when_done(step, trial))) {
    return found;
  } else if (!is_pending(found.state)) {
    renew(db, trial);
  }
  return {};
}

void record_basis(Database& db, ExperimentId experiment, const Params& basis) {
  const std::string change = describe_changes(read_basis(db, experiment), basis);
  db.run("UPDATE experiments SET basis = ? WHERE id = ?", encode_params(basis), experiment);
  if (!change.empty()) {
    db.run("UPDATE experiments SET time_used = 0 WHERE id = ?", experiment);
    db.run(R"(UPDATE definitions SET change = ?
              WHERE change = '' AND id = (SELECT definition FROM experiments WHERE id = ?))",
           change, experiment);
  }
}

bool is_wanted(Database& db, TrialId trial) {
  return db
      .query("SELECT 1 FROM members WHERE trial = ? AND state IN ('waiting', 'queued', 'running')",
             trial)
      .next();
}

void add_to_last_attempt(Database& db, TrialId trial, const std::string& note) {
  db.run(R"(UPDATE attempts SET note = coalesce(nullif(note, '') || '; ', '') || ?2
            WHERE trial = ?1 AND number = (SELECT attempts FROM trials WHERE id = ?1))",
         trial, note);
}

void renew(Database& db, TrialId trial) {
  db.run(R"(UPDATE trials SET state = 'waiting', launches = 0, retries_used = 0, deferrals = 0,
                              needs_gpu_to_itself = 0, repeats = 0, note = NULL
            WHERE id = ?)",
         trial);
}

void discard(Database& db, TrialId trial) {
  move_folders_later(db, trial, std::nullopt);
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
  settle_backups(db);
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

void announce_wait_lists(Database& db, ExperimentId experiment, Changes& changes) {
  // From wait list to wait list through the index, rather than through every row.
  WaitListFilled filled{.experiment = experiment, .wait_list = no_wait_list};
  while (db.query(R"(SELECT lane, due FROM members INDEXED BY members_to_fetch
                     WHERE experiment = ? AND lane > ? AND state = 'waiting' AND held = 0
                     ORDER BY lane, due LIMIT 1)",
                  experiment, filled.wait_list)
             .next(filled.wait_list, filled.due)) {
    changes.wait_lists.push_back(filled);
  }
}

void announce_wait_lists(Database& db, TrialId trial, Changes& changes) {
  Rows rows = db.query(R"(SELECT experiment, lane, due FROM members INDEXED BY members_by_trial
                          WHERE trial = ? AND state = 'waiting' AND held = 0 AND lane != ?)",
                       trial, no_wait_list);
  for (WaitListFilled filled; rows.next(filled.experiment, filled.wait_list, filled.due);) {
    changes.wait_lists.push_back(filled);
  }
}

}  // namespace sweepq
