#pragma once

#include <optional>
#include <vector>

#include "base/random.h"
#include "search/axes.h"
#include "search/gaussian_process.h"
#include "search/model.h"

namespace sweepq {

/// What to improve on, and where.
struct Quest {
  /// On the process's scale.
  double mean_to_beat = 0;
  /// Good points, near which to look closely.
  std::vector<Coordinates> leaders;
  /// Whether to look only around the first of them.
  bool is_local = false;
  /// How much weights and normal distributions count, from 0 to 1 (Hvarfner et al., 2022).
  double prior_weight = 0;
  IsOpen is_open;
};

struct Candidate {
  Coordinates coordinates;
  /// The log of the expected improvement, with the prior's share. Unlike the improvement itself, it
  /// still has a slope where that is tiny (Ament et al., 2023).
  double score = 0;
};

/// The open point with the highest score, as far as climbing from a few starts finds it.
std::optional<Candidate> acquire(const Axes& axes, const GaussianProcess& process,
                                 const Quest& quest, Random& random);

}  // namespace sweepq
