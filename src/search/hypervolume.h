#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/gaussian_process.h"

namespace sweepq {

/// A number that follows from some beliefs, and its derivatives by each one's mean and deviation.
struct Expectation {
  double value = 0;
  std::vector<double> by_mean;
  std::vector<double> by_deviation;
};

/// How much a new result is expected to add to the hypervolume of a front: the volume between the
/// front and a reference point, in the space of the losses.
///
/// What the front does not dominate is cut into boxes. The objectives are taken to be independent,
/// so the expected gain in a box is a product with one factor for each (Yang et al., 2019).
class HypervolumeGain {
 public:
  /// What it is told of one objective.
  struct Dimension {
    const GaussianProcess* process = nullptr;
    /// Points of the front that do not lie below this are left out.
    double reference = 0;
    /// How much the volume below the front's lowest loss counts.
    double weight_below = 1;
  };

  HypervolumeGain(std::span<const Dimension> dimensions, std::vector<std::vector<double>> front);

  /// For one belief from each process. It is above 0.
  Expectation at(std::span<const Belief> beliefs) const;

 private:
  /// A loss at which boxes end, along one objective.
  struct Mark {
    /// On the process's scale.
    double place = 0;
    /// How much loss a unit of that scale stands for, since the mark before.
    double stretch = 0;
  };
  /// Along one objective. 0 is minus infinity, and N is the Nth mark.
  struct Side {
    std::size_t from = 0;
    std::size_t to = 0;
  };
  using Box = std::vector<Side>;

  void cut_out(std::span<const std::size_t> corner);

  /// For each objective, in rising order.
  std::vector<std::vector<Mark>> marks_;
  std::vector<Box> boxes_;
};

}  // namespace sweepq
