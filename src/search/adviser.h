#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/metrics.h"
#include "spec/experiment.h"
#include "spec/value.h"

namespace sweepq {

/// A point that was tried, or is being tried.
struct Observation {
  enum class State : std::uint8_t { pending, done, failed };

  /// Without the seed of `seeds`.
  Params point;
  State state = State::pending;
  /// If it is done. Lower is better, and a loss that is not finite counts as a failure.
  double loss = 0;
  /// Then the loss is from before its end.
  bool was_pruned = false;
  /// Its losses on the way, as `sample_curve` leaves them. Nothing is learnt from a pruned point
  /// that has none, such as one that a time limit has cut short.
  std::vector<CurveSample> curve;
  /// If it is done: one for each of the step's further objectives, as `loss` is for the first.
  std::vector<double> further_losses;
  /// If it is done: as `excesses_of` gives them for `search.require`.
  std::vector<double> excesses;
};

/// The next points of an adaptive search, of which those of `search.start` come first. None is in
/// the history, excluded, or left out by `--only`, and there are fewer than `count` only if the
/// space is used up.
///
/// The answer depends on the arguments alone, the order of the history included, so any thread may
/// call this. Observations outside the step's space are ignored. Throws an Error if an expression
/// cannot be computed, or if `exclude` and `--only` leave nothing to find.
std::vector<Params> suggest(const Step& step, std::span<const Observation> history, int count);

/// Whether the step's space, as it is now, holds this point. `--only` plays no part.
bool lies_in_space(const Step& step, const Params& point);

}  // namespace sweepq
