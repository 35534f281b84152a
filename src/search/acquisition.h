#pragma once

#include <optional>
#include <vector>

#include "base/random.h"
#include "search/axes.h"
#include "search/gaussian_process.h"
#include "search/model.h"

namespace sweepq {

double log_expected_improvement(const Belief& belief, double best);

/// Some random points around the leaders, and more from anywhere.
std::vector<Coordinates> draw_widely(const Axes& axes, const std::vector<Coordinates>& leaders,
                                     Random& random);

/// Where to look.
struct SearchHints {
  /// Good points, near which to look closely.
  std::vector<Coordinates> leaders;
  /// How much weights and normal distributions count, from 0 to 1 (Hvarfner et al., 2022).
  double prior_weight = 0;
  /// Takes the best of some random points, without climbing. Where the process only guesses how
  /// trials end, its peaks are not worth the climb, and trials that crowd there prune all others.
  bool is_coarse = false;
  IsOpen is_open;
};

/// The log of what a point is expected to gain. Unlike the gain itself, that still has a slope
/// where it is tiny (Ament et al., 2023).
class Acquisition {
 public:
  virtual ~Acquisition() = default;

  virtual std::vector<double> scores_at(const std::vector<Coordinates>& points) const = 0;
  /// Also writes how it changes along each ordered axis.
  virtual double score_with_slopes(const Coordinates& point, std::vector<double>& slopes) const = 0;
};

/// The open point with the highest score, as far as climbing from a few starts finds.
std::optional<Coordinates> acquire(const Axes& axes, const Acquisition& acquisition,
                                   const SearchHints& hints, Random& random);

/// The same, by the expected improvement under one process.
std::optional<Coordinates> acquire(const Axes& axes, const GaussianProcess& process,
                                   const SearchHints& hints, Random& random);

}  // namespace sweepq
