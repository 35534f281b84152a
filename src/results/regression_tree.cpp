#include "results/regression_tree.h"

#include <algorithm>
#include <cmath>

namespace sweepq {

RegressionTree::RegressionTree(std::vector<const Example*> examples, std::size_t least_to_split,
                               Random& random)
    : least_to_split_(least_to_split) {
  grow(examples, random);
}

double RegressionTree::predict(std::span<const double> inputs) const {
  std::size_t at = 0;
  while (const std::optional<Split>& split = nodes_[at].split) {
    at = inputs[split->input] > split->threshold ? nodes_[at].above : at + 1;
  }
  return nodes_[at].mean;
}

std::optional<RegressionTree::Split> RegressionTree::choose_split(
    std::span<const Example*> examples, double mean, Random& random) {
  std::optional<Split> best;
  double best_gain = -1;
  for (std::size_t input = 0; input < examples.front()->inputs.size(); ++input) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Example* example : examples) {
      low = std::min(low, example->inputs[input]);
      high = std::max(high, example->inputs[input]);
    }
    const double threshold = low + (random.uniform() * (high - low));
    if (threshold >= high) {
      continue;
    }
    double count_above = 0;
    double excess_above = 0;
    for (const Example* example : examples) {
      if (example->inputs[input] > threshold) {
        count_above += 1;
        excess_above += example->outcome - mean;
      }
    }
    const double count_below = static_cast<double>(examples.size()) - count_above;
    const double gain = excess_above * excess_above * ((1 / count_above) + (1 / count_below));
    if (gain > best_gain) {
      best = {input, threshold};
      best_gain = gain;
    }
  }
  return best;
}

void RegressionTree::grow(std::span<const Example*> examples, Random& random) {
  double mean = 0;
  for (const Example* example : examples) {
    mean += example->outcome / static_cast<double>(examples.size());
  }
  const std::optional<Split> split =
      examples.size() < least_to_split_ ? std::nullopt : choose_split(examples, mean, random);
  const std::size_t node = nodes_.size();
  nodes_.push_back({mean, split});
  if (!split) {
    return;
  }
  const auto above = std::ranges::partition(examples, [&](const Example* example) {
    return example->inputs[split->input] <= split->threshold;
  });
  grow(examples.first(examples.size() - above.size()), random);
  nodes_[node].above = nodes_.size();
  grow(examples.last(above.size()), random);
}

}  // namespace sweepq
