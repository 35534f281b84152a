#pragma once

#include <functional>
#include <vector>

#include "base/ids.h"
#include "spec/experiment.h"
#include "spec/value.h"

namespace sweepq {

struct PlannedTrial {
  TrialId id{};
  Params params;
  /// An earlier entry was this same trial.
  bool is_repeat = false;
};

/// Of a sample that only its budget ends.
inline constexpr std::uint64_t first_points_listed = 64;

/// Visits the step's trials in order, each once, without holding their values in memory. The same
/// step always gives the same trials. Throws before the first visit if there are too many.
/// A fault that only some values bring out is thrown when their turn comes.
/// An adaptive search has none to visit: see `suggest`.
void for_each_trial(const Step& step, const std::function<void(const PlannedTrial&)>& visit);

/// The same, but with the repeats that a list of jobs may hold.
void for_each_entry(const Step& step, const std::function<void(const PlannedTrial&)>& visit);

/// The trials of one point: one for each seed that `--only` lets through. Throws if the step cannot
/// run with these values.
std::vector<PlannedTrial> trials_of_point(const Step& step, const Params& point);

/// A trial's point: its values without the seed that `seeds` added. `hash_params` gives it a key.
Params point_of_trial(const Step& step, Params params);

}  // namespace sweepq
