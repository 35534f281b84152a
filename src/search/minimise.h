#pragma once

#include <functional>
#include <vector>

namespace sweepq {

/// Returns the value at `x`, and writes the gradient there. It may be infinite.
using Smooth = std::function<double(const std::vector<double>& x, std::vector<double>& gradient)>;

struct Descent {
  /// Equal bounds hold a variable still.
  std::vector<double> lower;
  std::vector<double> upper;
  /// How far the first step goes.
  double first_step = 1;
  /// It ends once two steps in a row gain less than this.
  double least_gain = 1e-3;
};

/// Walks downhill from `x` within the bounds, by projected L-BFGS, and returns where it ends.
std::vector<double> minimise(const Smooth& function, std::vector<double> x, const Descent& descent);

}  // namespace sweepq
