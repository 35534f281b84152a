#pragma once

#include <functional>
#include <vector>

#include "cli/proposal.h"
#include "engine/lineup.h"

namespace sweepq {

/// A trial as `plan` and `build` see it.
struct Prospect {
  TrialId id{};
  Params params;
  Params origin;
  bool is_done = false;
  /// An earlier entry was this same trial.
  bool is_repeat = false;
  /// Its id or its values may be others by the time it runs.
  bool is_provisional = false;
};

/// Visits what `run` would do, step by step, going by what the workspace holds. Changes nothing.
void for_each_prospect(const std::vector<Proposal>& steps, bool force,
                       const std::function<void(const Proposal&, const Prospect&)>& visit);

}  // namespace sweepq
