#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/trial_state.h"
#include "spec/experiment.h"
#include "spec/value.h"

// The one rule for what is best: what ran to its end comes first, and then the mean decides.
// Tables, the dashboard and `{STEP.best}` all go by it. With several objectives the first decides,
// and the others break its ties, so the best point is on the Pareto front.

namespace sweepq {

/// How far the trials of a point got. A point of an earlier tier beats any of a later one.
enum class Tier : std::uint8_t {
  /// Every trial succeeded with a finite value.
  complete,
  /// Some did.
  incomplete,
  pruned,
  /// It has a result, but one of those trials does not meet `search.require`.
  infeasible,
  /// Its only values are of trials that run, failed or were stopped.
  unfinished,
  no_value,
};

constexpr bool may_be_best(Tier tier) {
  return tier <= Tier::pruned;
}

struct PointScore {
  Tier tier = Tier::no_value;
  /// Over the trials that got furthest, and how many those are.
  double mean = 0;
  int trials = 0;
  /// The means of the further objectives, such that lower is better.
  std::vector<double> further_losses;

  bool beats(const PointScore& other, bool maximize) const;
};

/// A trial, as far as the rule goes.
struct Contender {
  TrialState state = TrialState::waiting;
  std::optional<double> value;
  /// The same for all seeds of a point.
  std::uint64_t point = 0;
  /// Its point has lost a seed, which need not be among the contenders.
  bool lacks_a_seed = false;
  /// As `losses_of` gives them for the further objectives.
  std::vector<double> further_losses;
  bool is_feasible = true;
};

PointScore score_of(std::span<const Contender> trials);

/// For each point, whether it is on the Pareto front of those that got furthest and may be best.
std::vector<bool> find_front(std::span<const PointScore> points, bool maximize);

struct Rank {
  /// Its index among the contenders.
  std::size_t trial = 0;
  /// Its point's place, from 0.
  std::size_t point = 0;
  /// Its point's, or its own if that is later.
  Tier tier = Tier::no_value;
  /// Its point is, and there are several objectives.
  bool is_on_front = false;
};

/// Best first, with the seeds of a point together. Ties keep their order.
std::vector<Rank> rank_contenders(std::span<const Contender> trials, bool maximize);

/// The parameters that tell the trials of one point apart: `seed` with `seeds`, and the seeds of
/// the trials that `for_each` makes the step stem from.
std::vector<std::string> seed_names_of(const Step& step);

/// The same for the same values in any order, whatever the seeds.
std::uint64_t point_key(const Params& params, std::span<const std::string> seed_names);

}  // namespace sweepq
