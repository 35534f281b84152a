#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace sweepq::policy {

/// LU with partial pivoting, for systems of a few rows that are solved a million times. It
/// allocates only when it is made.
class LinearSystem {
 public:
  explicit LinearSystem(std::size_t size) : size_(size), cells_(size * size), swaps_(size) {}

  /// Set every cell before `factor`, which overwrites them.
  double& at(std::size_t row, std::size_t column) { return cells_[(row * size_) + column]; }
  double at(std::size_t row, std::size_t column) const { return cells_[(row * size_) + column]; }

  /// False if the matrix is singular.
  bool factor() {
    for (std::size_t step = 0; step < size_; ++step) {
      bring_up_largest(step);
      if (at(step, step) == 0) {
        return false;
      }
      for (std::size_t row = step + 1; row < size_; ++row) {
        const double multiple = at(row, step) /= at(step, step);
        for (std::size_t column = step + 1; column < size_; ++column) {
          at(row, column) -= multiple * at(step, column);
        }
      }
    }
    return true;
  }

  /// Replaces b with the x of A x = b.
  void solve(std::span<double> values) const {
    for (std::size_t row = 0; row < size_; ++row) {
      std::swap(values[row], values[swaps_[row]]);
      for (std::size_t column = 0; column < row; ++column) {
        values[row] -= at(row, column) * values[column];
      }
    }
    for (std::size_t row = size_; row-- > 0;) {
      for (std::size_t column = row + 1; column < size_; ++column) {
        values[row] -= at(row, column) * values[column];
      }
      values[row] /= at(row, row);
    }
  }

  /// Replaces c with the y of y A = c.
  void solve_transposed(std::span<double> values) const {
    for (std::size_t column = 0; column < size_; ++column) {
      for (std::size_t row = 0; row < column; ++row) {
        values[column] -= at(row, column) * values[row];
      }
      values[column] /= at(column, column);
    }
    for (std::size_t column = size_; column-- > 0;) {
      for (std::size_t row = column + 1; row < size_; ++row) {
        values[column] -= at(row, column) * values[row];
      }
    }
    for (std::size_t row = size_; row-- > 0;) {
      std::swap(values[row], values[swaps_[row]]);
    }
  }

 private:
  void bring_up_largest(std::size_t step) {
    std::size_t largest = step;
    for (std::size_t row = step + 1; row < size_; ++row) {
      if (std::abs(at(row, step)) > std::abs(at(largest, step))) {
        largest = row;
      }
    }
    swaps_[step] = largest;
    for (std::size_t column = 0; column < size_; ++column) {
      std::swap(at(step, column), at(largest, column));
    }
  }

  std::size_t size_;
  std::vector<double> cells_;
  std::vector<std::size_t> swaps_;
};

}  // namespace sweepq::policy
