#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "search/axes.h"
#include "search/gaussian_process.h"

namespace sweepq {

/// A few values from one point's learning curve.
struct ModelledCurve {
  struct Sample {
    /// From 0 early in the training to 1 at its end.
    double progress = 0;
    /// Lower is better. Over all curves, these have mean 0 and deviation 1.
    double value = 0;
  };

  Coordinates coordinates;
  std::vector<Sample> samples;
};

/// A Gaussian process over points and progress, which says where learning curves will end.
///
/// A curve is the sum of three parts: a line that all share, one that is alike for points that are
/// alike, and a random walk of its own. The last stands for luck, and for all that the points near
/// it do not show.
class CurveModel {
 public:
  /// Moves `settings` a step towards those that fit the curves best, or all the way if there are
  /// none yet. The cost grows with the cube of the number of samples.
  CurveModel(const Axes& axes, const std::vector<ModelledCurve>& curves,
             std::vector<double>& settings, bool learns);
  ~CurveModel();

  /// Of these curves, by their places.
  std::vector<Belief> ends_of(const std::vector<std::size_t>& curves) const;
  /// Of points that have not been tried.
  std::vector<Belief> ends_at(const std::vector<Coordinates>& points) const;

  /// For each point, how many of the others are too near for the model to tell them from it.
  /// Those a little further off count in part.
  std::vector<double> count_near(const std::vector<Coordinates>& points,
                                 const std::vector<Coordinates>& others) const;

 private:
  class Posterior;

  std::unique_ptr<Posterior> posterior_;
};

}  // namespace sweepq
