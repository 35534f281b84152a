#include "base/pareto.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace sweepq {

std::vector<std::size_t> pareto_front(std::span<const std::vector<double>> losses) {
  std::vector<std::size_t> order(losses.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](std::size_t one, std::size_t other) { return losses[one] < losses[other]; });
  // In this order, only an earlier point can dominate a later one.
  std::vector<std::size_t> front;
  for (const std::size_t index : order) {
    const std::vector<double>& point = losses[index];
    const auto dominates = [&](std::size_t other) {
      return losses[other] != point && std::ranges::equal(losses[other], point, std::less_equal());
    };
    // With two objectives, the front's last point has its lowest second loss.
    const bool is_last_enough = point.size() <= 2 && !front.empty();
    if (std::none_of(front.rbegin(), is_last_enough ? front.rbegin() + 1 : front.rend(),
                     dominates)) {
      front.push_back(index);
    }
  }
  return front;
}

}  // namespace sweepq
