#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/messages.h"
#include "store/code_records.h"
#include "store/database.h"
#include "store/rows.h"

// The store's side of its dealings with the engine. The caller wraps a batch of these in one
// transaction.

namespace sweepq {

struct Fetched {
  std::vector<HeldTrial> trials;
  bool has_more_fresh = false;
  std::optional<TimePoint> next_due;
};

/// Marks a wait list's next trials as held, which is the intent to launch them.
Fetched hold_next(Database& db, const FetchTickets& fetch, TimePoint now);

/// The trials that an earlier owner held. It may have launched any of them.
std::vector<HeldTrial> held_trials(Database& db);

/// Again when a queued attempt starts, or goes back to its queue.
void record_launch(Database& db, const RecordLaunch& launch, const std::string& code,
                   const EncodedCode& hashes);

void record_code(Database& db, AttemptId attempt, const std::string& code);

/// Ends the hold. `metrics_key` says what the attempt's log was searched for.
void record_verdict(Database& db, const RecordVerdict& record, std::uint64_t metrics_key,
                    Changes& changes);

/// For metrics that were read again from all of a trial's logs.
void record_metrics(Database& db, const TrialRow& trial);

/// If the store finds no reason to, it tells the engine so instead.
void halt(Database& db, const HaltExperiment& halt, Changes& changes);

}  // namespace sweepq
