#include "search/cost_model.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace sweepq {

// By backfitting: each effect in turn is fitted to what the others leave unexplained.
CostModel::CostModel(const Axes& axes, std::span<const Example> examples)
    : axes_(axes), effects_(axes.size()) {
  constexpr int rounds = 4;
  std::vector<double> errors;
  for (const Example& example : examples) {
    errors.push_back(std::log(example.cost));
  }
  for (int round = 0; round < rounds; ++round) {
    const double mean =
        std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size());
    usual_ = round == 0 ? mean : usual_;
    intercept_ += mean;
    for (double& error : errors) {
      error -= mean;
    }
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      fit_axis(axis, examples, errors);
    }
  }
}

double CostModel::cost_at(const Coordinates& point) const {
  double logarithm = intercept_;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    logarithm += effect_at(axis, point[axis]);
  }
  return std::exp(logarithm);
}

double CostModel::usual_cost() const {
  return std::exp(usual_);
}

bool CostModel::has_order(std::size_t axis, double coordinate) const {
  return axes_[axis].is_ordered() && coordinate != nowhere;
}

double CostModel::effect_at(std::size_t axis, double coordinate) const {
  const Effect& effect = effects_[axis];
  if (has_order(axis, coordinate)) {
    return effect.slope * (coordinate - 0.5);
  }
  const auto found = effect.levels.find(coordinate);
  return found == effect.levels.end() ? 0 : found->second;
}

/// Least squares, as if there were one more example that shows no effect.
void CostModel::fit_axis(std::size_t axis, std::span<const Example> examples,
                         std::vector<double>& errors) {
  struct Sums {
    double products = 0;
    double squares = 1;

    void add(double x, double y) {
      products += x * y;
      squares += x * x;
    }
  };
  Sums along{.squares = 1.0 / 12};
  std::map<double, Sums> by_level;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    const double coordinate = (*examples[i].coordinates)[axis];
    errors[i] += effect_at(axis, coordinate);
    if (has_order(axis, coordinate)) {
      along.add(coordinate - 0.5, errors[i]);
    } else {
      by_level[coordinate].add(1, errors[i]);
    }
  }
  effects_[axis].slope = along.products / along.squares;
  for (const auto& [level, sums] : by_level) {
    effects_[axis].levels[level] = sums.products / sums.squares;
  }
  for (std::size_t i = 0; i < examples.size(); ++i) {
    errors[i] -= effect_at(axis, (*examples[i].coordinates)[axis]);
  }
}

}  // namespace sweepq
