#pragma once

#include <map>
#include <span>
#include <vector>

#include "search/axes.h"

namespace sweepq {

/// Guesses what a point costs to train. Each parameter is taken to multiply that by a factor of its
/// own, as a batch size, a width or a number of epochs does.
class CostModel {
 public:
  struct Example {
    const Coordinates* coordinates = nullptr;
    /// Above 0.
    double cost = 0;
  };

  /// Needs an example. The axes must outlive it.
  CostModel(const Axes& axes, std::span<const Example> examples);

  double cost_at(const Coordinates& point) const;
  /// The geometric mean of the examples.
  double usual_cost() const;

 private:
  /// Of one axis on the logarithm of the cost.
  struct Effect {
    double slope = 0;
    /// For coordinates that have no order.
    std::map<double, double> levels;
  };

  bool has_order(std::size_t axis, double coordinate) const;
  double effect_at(std::size_t axis, double coordinate) const;
  void fit_axis(std::size_t axis, std::span<const Example> examples, std::vector<double>& errors);

  const Axes& axes_;
  double usual_ = 0;
  double intercept_ = 0;
  std::vector<Effect> effects_;
};

}  // namespace sweepq
