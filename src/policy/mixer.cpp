#include "policy/mixer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace sweepq::policy {
namespace {

/// A gain below this part of the terms that it is the sum of is rounding.
constexpr double least_gain = 1e-14;
constexpr double least_pivot = 1e-11;
/// A weight may go this far below 0 if that allows a larger pivot (Harris's ratio test).
constexpr double weight_slack = 1e-14;
constexpr std::size_t usual_offers = 64;

}  // namespace

Mixer::Mixer(std::span<const double> capacities, double value, std::span<const double> gpus)
    : capacities_(capacities),
      values_(capacities.size()),
      basis_(rows()),
      system_(rows()),
      weights_(rows()),
      duals_(rows()),
      direction_(rows()),
      prices_(capacities.size()) {
  cells_.reserve(usual_offers * rows());
  values_.reserve(usual_offers);
  cells_.resize(capacities.size() * rows());
  for (std::size_t type = 0; type < capacities.size(); ++type) {
    cells_[(type * rows()) + type] = 1;
  }
  append(value, gpus);
  std::iota(basis_.begin(), basis_.end(), 0);
  solve_basis();
}

void Mixer::append(double value, std::span<const double> gpus) {
  for (std::size_t type = 0; type < capacities_.size(); ++type) {
    const double capacity = capacities_[type];
    cells_.push_back(capacity > 0 ? (gpus[type] - capacity) / capacity : -1);
  }
  cells_.push_back(1);
  values_.push_back(value);
}

bool Mixer::add(double value, std::span<const double> gpus) {
  append(value, gpus);
  // The limit ends a cycle. The caller's bound shows whether the mixture is good enough.
  const std::size_t most_pivots = 20 * rows();
  std::size_t pivots = 0;
  for (; pivots < most_pivots; ++pivots) {
    const auto entering = pick_entering();
    const auto leaving = entering ? pick_leaving(*entering) : std::nullopt;
    if (!leaving) {
      break;
    }
    const std::size_t left = std::exchange(basis_[*leaving], *entering);
    if (!solve_basis()) {
      basis_[*leaving] = left;
      solve_basis();
      break;
    }
  }
  return pivots > 0;
}

/// Factors afresh each time: offers come to differ very little, and updates would drift.
bool Mixer::solve_basis() {
  for (std::size_t place = 0; place < rows(); ++place) {
    const std::span<const double> cells = column(basis_[place]);
    for (std::size_t row = 0; row < rows(); ++row) {
      system_.at(row, place) = cells[row];
    }
    duals_[place] = values_[basis_[place]];
    weights_[place] = 0;
  }
  if (!system_.factor()) {
    return false;
  }
  weights_.back() = 1;
  system_.solve(weights_);
  system_.solve_transposed(duals_);
  for (std::size_t type = 0; type < prices_.size(); ++type) {
    prices_[type] = capacities_[type] > 0 ? std::max(0.0, duals_[type]) / capacities_[type] : 0;
  }
  return true;
}

std::optional<std::size_t> Mixer::pick_entering() const {
  std::optional<std::size_t> best;
  double best_gain = 0;
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const std::span<const double> cells = column(index);
    double gain = values_[index];
    double size = std::abs(duals_.back());
    for (std::size_t row = 0; row < rows(); ++row) {
      gain -= duals_[row] * cells[row];
      size += std::abs(duals_[row] * cells[row]);
    }
    if (gain > best_gain && gain > least_gain * size &&
        std::ranges::find(basis_, index) == basis_.end()) {
      best = index;
      best_gain = gain;
    }
  }
  return best;
}

std::optional<std::size_t> Mixer::pick_leaving(std::size_t entering) {
  std::ranges::copy(column(entering), direction_.begin());
  system_.solve(direction_);
  double longest_step = std::numeric_limits<double>::infinity();
  for (std::size_t place = 0; place < rows(); ++place) {
    if (direction_[place] > least_pivot) {
      const double room = std::max(0.0, weights_[place]) + weight_slack;
      longest_step = std::min(longest_step, room / direction_[place]);
    }
  }
  std::optional<std::size_t> leaving;
  double largest = least_pivot;
  for (std::size_t place = 0; place < rows(); ++place) {
    if (direction_[place] > largest && weights_[place] / direction_[place] <= longest_step) {
      leaving = place;
      largest = direction_[place];
    }
  }
  return leaving;
}

double Mixer::value() const {
  double total = 0;
  for (std::size_t place = 0; place < rows(); ++place) {
    total += weights_[place] * values_[basis_[place]];
  }
  return total;
}

std::vector<Mixer::Portion> Mixer::mixture() const {
  std::vector<Portion> portions;
  portions.reserve(rows());
  for (std::size_t place = 0; place < rows(); ++place) {
    if (basis_[place] >= capacities_.size() && weights_[place] > weight_slack) {
      portions.push_back({.offer = basis_[place] - capacities_.size(), .weight = weights_[place]});
    }
  }
  return portions;
}

}  // namespace sweepq::policy
