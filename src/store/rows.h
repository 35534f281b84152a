#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/messages.h"
#include "model/rows.h"

// What the store gives to its callers.

namespace sweepq {

/// The wait list of a member that the reconciler withholds. It is never fetched.
inline constexpr WaitListId no_wait_list{-1};

/// One step of an experiment.
struct ExperimentRow {
  std::string name;
  std::string step;
  /// It was taken out of its pipeline, and has no members.
  bool is_removed = false;
  DefinitionId definition{};
  ExperimentSet settings;
  /// Trials that the reconciler has yet to add count as waiting.
  Counts counts;
  /// These are as in the schema.
  bool is_open = false;
  bool is_stopped = false;
  std::int64_t revision = 0;
  bool is_afresh = false;
  std::string remark;
  std::int64_t time_used_ms = 0;
  /// Tickets that the engine has for it, which may be for trials that it has since removed.
  std::int64_t held = 0;

  bool is_active() const { return counts.pending() > 0 || held > 0; }
};

struct DefinitionRow {
  std::string token;
  std::string document;
  std::string snapshot;
  std::string code;
  /// Checksums of the submitter's. The controller fills them in.
  std::string variables;
  /// These two come only with a submission. For each version of the code whose results the user
  /// keeps, a hash of the change; and "train.py changed", if trials run again for that.
  std::map<CodeId, std::string> kept_code;
  std::string reason_to_rerun;
};

/// A ticket, less what follows from its definition.
struct HeldTrial {
  Ticket ticket;
  DefinitionId definition{};
  /// Of its earlier attempts.
  Metrics metrics;
  /// What it is to become, if it has been asked to stop.
  std::optional<TrialState> ends_as;
};

/// What the engine has to be told after a change to the store.
struct Changes {
  std::vector<ExperimentId> asked_for;
  std::vector<WaitListFilled> wait_lists;
  std::vector<Recalled> recalls;
};

}  // namespace sweepq
