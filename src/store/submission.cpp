#include "store/submission.h"

#include <fmt/format.h>

#include "search/trials.h"
#include "store/upkeep.h"

namespace sweepq {
namespace {

std::optional<Receipt> earlier_receipt(Database& db, const std::string& token) {
  Receipt receipt;
  const bool found =
      db.query("SELECT asked, finished, finished_with_other_code FROM definitions WHERE token = ?",
               token)
          .next(receipt.asked, receipt.finished, receipt.finished_with_other_code);
  return found ? std::optional(receipt) : std::nullopt;
}

ExperimentId claim_name(Database& db, const Workspace& workspace, const std::string& name,
                        const std::string& file) {
  ExperimentId id{};
  std::string claimant;
  if (!db.query("SELECT id, file FROM experiments WHERE name = ?", name).next(id, claimant)) {
    db.run("INSERT INTO experiments (name, file) VALUES (?, ?)", name, file);
    return ExperimentId{db.last_inserted_id()};
  }
  if (file.empty() || file == claimant) {
    return id;
  }
  // A file that is gone has been renamed, most likely to this one.
  if (!claimant.empty() && path_exists(workspace.project() / claimant)) {
    throw Error({file}, fmt::format("the name '{}' belongs to {}", name, claimant),
                "give this experiment another name, or `sweepq clean` that one");
  }
  db.run("UPDATE experiments SET file = ? WHERE id = ?", file, id);
  return id;
}

class Intake {
 public:
  Intake(Database& db, const Submission& submission, ExperimentId experiment, Changes& changes)
      : db_(db), submission_(submission), experiment_(experiment), changes_(changes) {}

  Receipt take(const Experiment& experiment) {
    add_definition(experiment);
    if (experiment.only_adds) {
      position_ = db_.value<std::int64_t>("SELECT max(position) FROM members WHERE experiment = ?",
                                          experiment_)
                      .value_or(0);
    } else {
      recall_held();
      has_old_members_ = true;
    }
    for (const Step& step : experiment.steps) {
      for_each_trial(step, [&](const PlannedTrial& trial) { add_member(step, trial); });
    }
    remove_old_members();
    db_.run(R"(UPDATE definitions SET asked = ?, finished = ?, finished_with_other_code = ?
               WHERE id = ?)",
            receipt_.asked, receipt_.finished, receipt_.finished_with_other_code, definition_);
    cancel_removed_from_queue();
    drop_unused_definitions();
    stop_unwanted(db_);
    recount(db_, experiment_);
    changes_.asked_for.push_back(experiment_);
    announce_lanes(db_, experiment_, changes_);
    return receipt_;
  }

 private:
  void add_definition(const Experiment& experiment) {
    const DefinitionRow& row = submission_.definition;
    db_.run(R"(INSERT INTO definitions (experiment, token, snapshot, code, document)
               VALUES (?, ?, ?, ?, ?))",
            experiment_, row.token, row.snapshot, row.code, row.document);
    definition_ = DefinitionId{db_.last_inserted_id()};
    const Step& step = experiment.steps.front();
    db_.run(R"(UPDATE experiments
               SET definition = ?, priority = ?, max_parallel = ?, max_failures = ?, failures = 0
               WHERE id = ?)",
            definition_, experiment.priority, step.max_parallel, step.max_failures, experiment_);
  }

  void remove_old_members() {
    if (std::exchange(has_old_members_, false)) {
      db_.run("DELETE FROM members WHERE experiment = ? AND position > ?", experiment_, position_);
    }
  }

  void recall_held() {
    for (const TrialId trial : db_.column<TrialId>(
             "SELECT id FROM trials WHERE held = 1 AND experiment = ? AND afterwards IS NULL",
             experiment_)) {
      recall(db_, trial, afterwards::redefine, changes_);
    }
  }

  void add_member(const Step& step, const PlannedTrial& trial) {
    ++receipt_.asked;
    TrialState state = TrialState::waiting;
    bool held = false;
    std::string asked_meanwhile;
    if (db_.query("SELECT state, held, afterwards FROM trials WHERE id = ?", trial.id)
            .next(state, held, asked_meanwhile)) {
      if (held) {
        ask_for_held(trial.id, asked_meanwhile);
      } else {
        state = ask_for_known(trial.id, state);
      }
    }
    const LaneId lane = lane_of(step.target, resources_of(step, trial.params));
    const std::string params = encode_params(trial.params);
    const auto write = [&](const char* sql) {
      return db_.run(sql, experiment_, position_ + 1, trial.id, definition_, lane, state, held,
                     params) > 0;
    };
    // Most often the trials come in the same order again. Rewriting them in place spares the index
    // by trial, whose order is random.
    if (!has_old_members_ || !write(R"(UPDATE members
                  SET definition = ?4, lane = ?5, state = ?6, held = ?7, params = ?8, due = 0
                  WHERE experiment = ?1 AND position = ?2 AND trial = ?3)")) {
      remove_old_members();
      write(R"(INSERT INTO members (experiment, position, trial, definition, lane, state, held,
                                    params)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
               ON CONFLICT (trial, experiment) DO UPDATE
               SET definition = ?4, lane = ?5, state = ?6, held = ?7, params = ?8, due = 0)");
    }
    ++position_;
  }

  void ask_for_held(TrialId trial, std::string_view asked_meanwhile) {
    if (submission_.force) {
      recall(db_, trial, afterwards::afresh, changes_);
    } else if (asked_meanwhile == afterwards::stop) {
      recall(db_, trial, afterwards::again, changes_);
    } else if (asked_meanwhile.empty()) {
      recall(db_, trial, afterwards::redefine, changes_);
    }
  }

  TrialState ask_for_known(TrialId trial, TrialState state) {
    if (submission_.force) {
      discard(db_, trial);
    } else if (is_success(state)) {
      count_as_finished(trial);
      return state;
    } else if (!is_pending(state)) {
      renew(db_, trial);
    }
    return TrialState::waiting;
  }

  void count_as_finished(TrialId trial) {
    ++receipt_.finished;
    const std::string code =
        db_.value<std::string>("SELECT code FROM attempts WHERE trial = ? ORDER BY number DESC",
                               trial)
            .value_or("");
    const std::string& ours = submission_.definition.code;
    if (!code.empty() && !ours.empty() && code != ours) {
      ++receipt_.finished_with_other_code;
    }
  }

  /// A removed point that is running may finish, but one that waits in a queue stops waiting.
  void cancel_removed_from_queue() {
    for (const TrialId trial : db_.column<TrialId>(
             "SELECT id FROM trials WHERE held = 1 AND experiment = ? AND state = 'queued'",
             experiment_)) {
      if (!is_wanted(db_, trial)) {
        recall(db_, trial, afterwards::stop, changes_);
      }
    }
  }

  /// The newest few stay in any case, for clients that have yet to hear their answer.
  void drop_unused_definitions() {
    db_.run(R"(DELETE FROM definitions
               WHERE experiment = ?1
                 AND id NOT IN (SELECT id FROM definitions WHERE experiment = ?1
                                ORDER BY id DESC LIMIT 3)
                 AND id NOT IN (SELECT definition FROM members WHERE experiment = ?1)
                 AND id NOT IN (SELECT definition FROM trials WHERE held = 1))",
            experiment_);
  }

  Database& db_;
  const Submission& submission_;
  ExperimentId experiment_;
  Changes& changes_;
  DefinitionId definition_{};
  std::int64_t position_ = 0;
  /// Those after `position_` are of the definition that is being replaced.
  bool has_old_members_ = false;
  Receipt receipt_;
};

}  // namespace

Receipt submit(Database& db, const Workspace& workspace, const Submission& submission,
               const Experiment& experiment, Changes& changes) {
  if (const std::optional<Receipt> receipt = earlier_receipt(db, submission.definition.token)) {
    return *receipt;
  }
  Transaction transaction(db);
  const ExperimentId id = claim_name(db, workspace, experiment.name, submission.file);
  const Receipt receipt = Intake(db, submission, id, changes).take(experiment);
  transaction.commit();
  db.shrink();
  return receipt;
}

}  // namespace sweepq
