#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sweepq {

/// The indices of the points that no other dominates, by their first loss. A point dominates
/// another if none of its losses is higher and one is lower. No loss may be NaN.
std::vector<std::size_t> pareto_front(std::span<const std::vector<double>> losses);

}  // namespace sweepq
