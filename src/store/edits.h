#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "store/database.h"
#include "store/rows.h"

// `stop`, `retry` and `clean`. Each is one transaction.

namespace sweepq {

/// Whole experiments, and single trials in whichever experiments hold them.
struct Selection {
  std::vector<ExperimentId> experiments;
  std::vector<TrialId> trials;
  bool is_everything = false;
};

/// Each name is an experiment's, or else the start of a trial's id. No name means everything.
/// `to_delete` a trial takes at least the eight digits that tables show.
Selection select(Database& db, const std::vector<std::string>& names, bool to_delete = false);

struct EditResult {
  std::int64_t trials = 0;
  /// Those that the engine has yet to hand back.
  std::vector<TrialId> recalled;
};

/// A trial goes on if an experiment that is not selected still wants it. A paused one is
/// stopped only if it is named.
EditResult stop(Database& db, const Selection& selection, Changes& changes);

/// Gets the definitions that trials are about to run under, and may throw to change nothing.
using RetryCheck = std::function<void(const std::vector<DefinitionId>&)>;

/// Failed trials wait again. So do stopped ones, if they are named or `stopped_too`, and pruned
/// or paused ones that are named, which then run to their end.
EditResult retry(Database& db, const Selection& selection, bool stopped_too, Changes& changes,
                 const RetryCheck& check = {});

/// Forgets the selection and discards its trials, but for those of other experiments. Refuses if
/// any of it is pending.
EditResult clean(Database& db, const Selection& selection, bool only_count = false);

}  // namespace sweepq
