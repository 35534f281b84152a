#include "store/desired_trials.h"

#include <algorithm>
#include <unordered_map>

#include "base/json.h"
#include "spec/criteria.h"
#include "store/backups.h"
#include "store/queries.h"
#include "store/upkeep.h"

namespace sweepq {
namespace {

void add_trial_facts(Database& db, MemberRow& row) {
  std::string metrics;
  std::string asked;
  // One that is about to start afresh has nothing to its name, and nor has one that failed to.
  if (db.query(R"(SELECT state, origin, metrics, attempts, seconds, training, afterwards, is_spared,
                         (SELECT launched FROM attempts WHERE trial = id AND number = 1)
                  FROM trials WHERE id = ? AND afterwards IS NOT 'afresh'
                    AND NOT (is_restored AND ? IN ('failed', 'stopped')))",
               row.trial, row.state)
          .next(row.outcome, row.origin, metrics, row.attempts, row.seconds, row.training, asked,
                row.is_spared, row.began)) {
    row.ends_as = state_after(asked);
    row.metrics = decode_metrics(metrics);
  } else if (row.state == TrialState::running || row.state == TrialState::queued) {
    row.state = TrialState::waiting;
  }
}

/// Whether the user has spared the trial, or another experiment than `step` waits for it.
bool must_run_on(Database& db, ExperimentId step, TrialId trial) {
  return db
      .query(R"(SELECT 1 FROM members WHERE trial = ?1 AND experiment != ?2
                                        AND state IN ('waiting', 'queued', 'running')
                UNION ALL SELECT 1 FROM trials WHERE id = ?1 AND is_spared)",
             trial, step)
      .next();
}

/// A member as it was before this reconciliation.
struct Seat {
  WaitListId wait_list{};
  DefinitionId definition{};
  TrialState state{};
  std::string origin;
  std::string note;

  bool is_withheld() const { return wait_list == no_wait_list; }
  /// By the user, and since the last `run`.
  bool was_stopped() const { return is_withheld() && state == TrialState::stopped && note.empty(); }
};

class Alignment {
 public:
  Alignment(Database& db, const Workspace& workspace, const ExperimentRow& row,
            const Experiment& experiment, Changes& changes)
      : db_(db),
        workspace_(workspace),
        row_(row),
        id_(row.settings.experiment),
        experiment_(experiment),
        changes_(changes) {
    Rows rows = db.query(R"(SELECT trial, position, lane, definition, state, origin, note
                            FROM members WHERE experiment = ? ORDER BY position)",
                         id_);
    TrialId trial{};
    for (Seat seat; rows.next(trial, last_position_, seat.wait_list, seat.definition, seat.state,
                              seat.origin, seat.note);) {
      seats_.emplace(trial, seat);
    }
  }

  void align(const DesiredTrials& desired) {
    std::unordered_map<TrialId, Seat> unwanted = seats_;
    for (const DesiredTrial& entry : desired.entries) {
      unwanted.erase(entry.id);
    }
    // A trial that was stopped while it waited for the best of a search now has another id.
    is_stop_inherited_ = !unwanted.empty() && std::ranges::all_of(unwanted, [](const auto& seat) {
      return seat.second.was_stopped();
    });
    cancels_ = desired.cancels;
    for (const DesiredTrial& entry : desired.entries) {
      place(entry);
      apply_change(entry);
    }
    for (const auto& [trial, seat] : unwanted) {
      // One that has started since the desired trials were worked out stays in sight.
      const bool has_started = !desired.remark.empty() && !seat.is_withheld() &&
                               seat.state != TrialState::waiting &&
                               seat.state != TrialState::queued;
      if (!has_started && (!experiment_.only_adds || seat.definition == row_.definition)) {
        remove(trial);
      } else if (cancels_ && seat.definition == row_.definition) {
        cut_off(db_, id_, trial,
                experiment_.step.may_pause() ? TrialState::paused : TrialState::pruned,
                desired.remark, changes_);
      }
    }
    if (has_written_) {
      recount(db_, id_);
      announce_wait_lists(db_, id_, changes_);
    }
  }

 private:
  void place(const DesiredTrial& entry) {
    const auto found = seats_.find(entry.id);
    const Seat* old = found == seats_.end() ? nullptr : &found->second;
    Seat seat{no_wait_list, row_.definition, entry.withheld.value_or(TrialState::waiting),
              encode_origin(entry.origin), entry.note};
    if (!entry.withheld) {
      seat.wait_list =
          wait_list_of(experiment_.step.target, resources_of(experiment_.step, entry.params));
    }
    if (old != nullptr && old->definition == seat.definition && old->wait_list == seat.wait_list &&
        (entry.withheld ? old->was_stopped() || (old->state == seat.state && old->note == seat.note)
                        : old->origin == seat.origin)) {
      return;
    }
    if (old != nullptr ? old->was_stopped() : is_stop_inherited_) {
      seat.state = TrialState::stopped;
      seat.note.clear();
    } else if (entry.withheld) {
      let_go(entry.id);
    } else {
      seat.state = ask(entry.id, seat.origin);
    }
    db_.run(R"(INSERT INTO members (experiment, position, trial, definition, lane, state, held,
                                    note, params, origin)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
               ON CONFLICT (trial, experiment) DO UPDATE
               SET definition = ?4, lane = ?5, state = ?6, held = ?7, note = ?8, params = ?9,
                   origin = ?10, due = 0)",
            id_, ++last_position_, entry.id, seat.definition, seat.wait_list, seat.state,
            is_held(db_, entry.id), seat.note, encode_params(entry.params), seat.origin);
    has_written_ = true;
  }

  void apply_change(const DesiredTrial& entry) {
    using enum DesiredTrial::Change;
    if (entry.change == resume) {
      resume_trial(entry.id, entry.note);
    } else if (entry.change != none) {
      cut_off(db_, id_, entry.id, entry.change == pause ? TrialState::paused : TrialState::pruned,
              entry.note, changes_);
    }
  }

  void resume_trial(TrialId trial, const std::string& reason) {
    if (!db_.query("SELECT 1 FROM members WHERE trial = ? AND experiment = ? AND state = 'paused'",
                   trial, id_)
             .next()) {
      return;
    }
    // It may be under way for another experiment.
    const std::string note = "resumed: " + reason;
    if (db_.run("UPDATE trials SET state = 'waiting', note = ? WHERE id = ? AND held = 0", note,
                trial) > 0) {
      add_to_last_attempt(db_, trial, note);
    }
    db_.run(R"(UPDATE members SET state = (SELECT state FROM trials WHERE id = ?1), due = 0
               WHERE trial = ?1 AND experiment = ?2)",
            trial, id_);
    announce_wait_lists(db_, trial, changes_);
  }

  TrialState ask(TrialId trial, const std::string& origin) {
    const bool is_stale =
        db_.query(
               "SELECT 1 FROM trials WHERE id = ? AND (origin != ? OR changed_input IS NOT NULL)",
               trial, origin)
            .next();
    return ask_for(db_, workspace_, id_, experiment_.step, trial, row_.is_afresh || is_stale,
                   changes_)
        .state;
  }

  void remove(TrialId trial) {
    db_.run("DELETE FROM members WHERE experiment = ? AND trial = ?", id_, trial);
    let_go(trial);
    has_written_ = true;
  }

  /// Nothing more is launched for us. An attempt that runs may finish, unless the search is over.
  void let_go(TrialId trial) {
    const auto state = db_.value<TrialState>(
        "SELECT state FROM trials WHERE id = ? AND held = 1 AND experiment = ?", trial, id_);
    if ((state == TrialState::queued || (state && cancels_)) && !is_wanted(db_, trial)) {
      recall(db_, trial, afterwards::stop, changes_);
    } else if (state == TrialState::waiting) {
      changes_.recalls.push_back({trial, /*even_if_running=*/false});
    }
  }

  Database& db_;
  const Workspace& workspace_;
  const ExperimentRow& row_;
  ExperimentId id_;
  const Experiment& experiment_;
  Changes& changes_;
  std::unordered_map<TrialId, Seat> seats_;
  std::int64_t last_position_ = 0;
  bool is_stop_inherited_ = false;
  bool cancels_ = false;
  bool has_written_ = false;
};

}  // namespace

std::vector<MemberRow> list_members(Database& db, ExperimentId step, bool former_too) {
  std::vector<MemberRow> members;
  Rows current = db.query(R"(SELECT trial, params, origin, state,
                                    lane = ?2 OR definition != (SELECT definition FROM experiments
                                                                WHERE id = ?1)
                             FROM members WHERE experiment = ?1 ORDER BY position)",
                          step, no_wait_list);
  for (MemberRow row;
       current.next(row.trial, row.params, row.origin, row.state, row.is_provisional);) {
    members.push_back(row);
  }
  if (former_too) {
    Rows former = db.query(R"(
        SELECT id, params FROM trials
        WHERE held IN (0, 1) AND experiment = ?1 AND belongs_to IS NULL
          AND (attempts > 0 OR state = 'running') AND afterwards IS NOT 'afresh'
          AND NOT EXISTS (SELECT 1 FROM members WHERE trial = id AND members.experiment = ?1)
        ORDER BY position)",
                           step);
    for (MemberRow row{.is_provisional = true}; former.next(row.trial, row.params);) {
      members.push_back(row);
    }
  }
  std::ranges::for_each(members, [&db](MemberRow& row) { add_trial_facts(db, row); });
  return members;
}

std::optional<MemberRow> find_as_member(Database& db, TrialId trial) {
  MemberRow row{.trial = trial};
  if (!db.query(R"(SELECT iif(changed_input IS NULL, state, 'waiting'), params FROM trials
                   WHERE id = ?)",
                trial)
           .next(row.state, row.params)) {
    return std::nullopt;
  }
  add_trial_facts(db, row);
  return row;
}

Member decode_member(const MemberRow& row, const Step& step) {
  Member member{row.trial,
                decode_params(row.params),
                decode_origin(row.origin),
                row.state,
                row.is_provisional,
                row.outcome,
                row.began,
                row.attempts};
  if (step.objective && row.metrics.contains(step.objective->metric)) {
    member.objective = row.metrics.at(step.objective->metric);
    member.curve = row.metrics.curve;
  }
  if (step.follows_training()) {
    member.training = decode_training(row.training, row.metrics, step);
    member.training.seconds = row.seconds;
    member.training.launches = row.attempts;
  }
  member.ends_as = row.ends_as;
  member.is_spared = row.is_spared;
  if (step.has_several_criteria()) {
    for (const std::string& name : criteria_of(step)) {
      if (const auto found = row.metrics.find(name); found != row.metrics.end()) {
        member.criteria.insert(*found);
      }
    }
  }
  return member;
}

void apply_desired_trials(Database& db, const Workspace& workspace, const ExperimentRow& row,
                          const Experiment& experiment, const DesiredTrials& desired,
                          Duration time_passed, Changes& changes) {
  const ExperimentId id = row.settings.experiment;
  Transaction transaction(db);
  if (!db.query("SELECT 1 FROM experiments WHERE id = ? AND revision = ? AND lineup = 'open'", id,
                row.revision)
           .next()) {
    return;
  }
  Alignment(db, workspace, row, experiment, changes).align(desired);
  db.run(R"(UPDATE experiments
            SET lineup = ?, to_come = ?, remark = ?, time_used = time_used + ?
            WHERE id = ?)",
         desired.is_final ? "final" : "open", desired.to_come, desired.remark, time_passed.count(),
         id);
  if (!desired.basis.empty()) {
    record_basis(db, id, desired.basis);
    if (desired.is_final) {
      db.run("UPDATE experiments SET afresh = 0 WHERE id = ?", id);
    }
  }
  if (desired.is_final) {
    settle_backups(db);
  }
  transaction.commit();
}

void cut_off(Database& db, ExperimentId step, TrialId trial, TrialState state,
             const std::string& reason, Changes& changes) {
  const auto ours = db.value<TrialState>(
      "SELECT state FROM members WHERE trial = ? AND experiment = ?", trial, step);
  const bool is_dropped = ours == TrialState::paused && state == TrialState::pruned;
  if (is_dropped) {
    db.run("UPDATE members SET state = 'pruned' WHERE trial = ? AND experiment = ?", trial, step);
    db.run("UPDATE trials SET state = 'pruned', note = ? WHERE id = ? AND state = 'paused'", reason,
           trial);
  }
  if (!ours || !is_pending(*ours) || must_run_on(db, step, trial)) {
    return;
  }
  if (!is_held(db, trial)) {
    db.run(R"(INSERT INTO trials (id, experiment, position, definition, lane, params, origin,
                                  state, held, note)
              SELECT trial, experiment, position, definition, lane, params, origin, ?4, 0, ?3
              FROM members WHERE trial = ?1 AND experiment = ?2
              ON CONFLICT DO UPDATE SET state = ?4, note = ?3)",
           trial, step, reason, state);
    db.run("UPDATE members SET state = ? WHERE trial = ? AND experiment = ?", state, trial, step);
  } else if (db.run(R"(UPDATE trials SET reason_to_prune = ?
                       WHERE id = ? AND coalesce(afterwards, 'redefine') = 'redefine')",
                    reason, trial) > 0) {
    recall(db, trial, state == TrialState::paused ? afterwards::pause : afterwards::prune, changes);
  }
}

}  // namespace sweepq
