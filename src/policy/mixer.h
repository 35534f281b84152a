#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "policy/linear_system.h"

namespace sweepq::policy {

/// Finds the most valuable mixture of some offers that fits the GPUs: the master problem of a
/// Dantzig-Wolfe decomposition. It has one row for each type and one more, and a whole run of it
/// takes less time than setting up a general solver.
class Mixer {
 public:
  /// The first offer, number 0, must fit by itself.
  Mixer(std::span<const double> capacities, double value, std::span<const double> gpus);

  /// Adds the next offer, and mixes again. Returns whether the mixture or the prices changed.
  bool add(double value, std::span<const double> gpus);

  double value() const;

  /// What one more GPU of each type would add to the value.
  const std::vector<double>& prices() const { return prices_; }

  struct Portion {
    std::size_t offer = 0;
    double weight = 0;
  };
  std::vector<Portion> mixture() const;

 private:
  std::size_t rows() const { return capacities_.size() + 1; }
  std::span<const double> column(std::size_t index) const {
    return {cells_.data() + (index * rows()), rows()};
  }

  void append(double value, std::span<const double> gpus);
  bool solve_basis();
  std::optional<std::size_t> pick_entering() const;
  std::optional<std::size_t> pick_leaving(std::size_t entering);

  std::span<const double> capacities_;
  /// The columns are a slack for each type, and then the offers. An offer's cells are the part by
  /// which it overuses each type, and then 1.
  std::vector<double> cells_;
  std::vector<double> values_;
  std::vector<std::size_t> basis_;
  LinearSystem system_;
  std::vector<double> weights_;
  std::vector<double> duals_;
  std::vector<double> direction_;
  std::vector<double> prices_;
};

}  // namespace sweepq::policy
