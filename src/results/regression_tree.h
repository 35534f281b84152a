#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/random.h"

namespace sweepq {

struct Example {
  std::vector<double> inputs;
  double outcome = 0;
};

/// An extremely randomized tree (Geurts, Ernst and Wehenkel, 2006): each node draws one threshold
/// for each input, and splits at the one that leaves the least squared error.
class RegressionTree {
 public:
  /// It does not split a node that has fewer than `least_to_split` examples.
  RegressionTree(std::vector<const Example*> examples, std::size_t least_to_split, Random& random);

  double predict(std::span<const double> inputs) const;

 private:
  struct Split {
    std::size_t input = 0;
    double threshold = 0;
  };
  struct Node {
    double mean = 0;
    std::optional<Split> split;
    /// The node for inputs above the threshold. The one for the others comes right after this.
    std::size_t above = 0;
  };

  static std::optional<Split> choose_split(std::span<const Example*> examples, double mean,
                                           Random& random);
  void grow(std::span<const Example*> examples, Random& random);

  std::size_t least_to_split_;
  std::vector<Node> nodes_;
};

}  // namespace sweepq
