#pragma once

#include <optional>
#include <string_view>

#include "base/workspace.h"
#include "store/database.h"
#include "store/rows.h"

// Steps that several of the store's changes share. They run inside a transaction.

namespace sweepq {

/// What to do with a trial when the engine hands it back, because of a request that came meanwhile.
namespace afterwards {
/// Take the experiment's new definition.
inline constexpr std::string_view redefine = "redefine";
inline constexpr std::string_view stop = "stop";
/// It was stopped and then asked for again.
inline constexpr std::string_view again = "again";
/// `--force`.
inline constexpr std::string_view afresh = "afresh";
inline constexpr std::string_view prune = "prune";
inline constexpr std::string_view pause = "pause";
}  // namespace afterwards

/// What a trial becomes that is stopped for this request. Nothing if it may run on.
std::optional<TrialState> state_after(std::string_view request);

/// Asks the engine for a held trial.
void recall(Database& db, TrialId trial, std::string_view then, Changes& changes);

struct Asked {
  TrialState state = TrialState::waiting;
  bool is_held = false;
};

/// Gets a trial ready to be a member of this step. Only a result that will do is left as it is.
Asked ask_for(Database& db, const Workspace& workspace, ExperimentId experiment, const Step& step,
              TrialId trial, bool afresh, Changes& changes);

/// Notes with the step's latest definition what has changed, if anything has.
void record_basis(Database& db, ExperimentId experiment, const Params& basis);

bool is_wanted(Database& db, TrialId trial);

/// Adds a sentence to what `why` says of that attempt, if there is one.
void add_to_last_attempt(Database& db, TrialId trial, const std::string& note);

/// Gives a trial that has failed or was stopped its retries back.
void renew(Database& db, TrialId trial);

/// Forgets all that a trial has done. Experiments that had it as finished now have it as stopped.
void discard(Database& db, TrialId trial);

/// Marks the waiting trials that no experiment wants any more as stopped, and settles their
/// backups.
void stop_unwanted(Database& db);

void recount(Database& db, ExperimentId experiment);

/// Tells the engine of the wait lists in which the experiment, or the trial, can be fetched.
void announce_wait_lists(Database& db, ExperimentId experiment, Changes& changes);
void announce_wait_lists(Database& db, TrialId trial, Changes& changes);

}  // namespace sweepq
