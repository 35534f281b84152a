#include "results/thinning.h"

#include <algorithm>

#include "base/error.h"

namespace sweepq {

std::vector<CurvePoint> thin_curve(std::span<const CurvePoint> points, std::size_t most) {
  invariant(most >= 4, "a thinned curve has room for its ends and one slice");
  if (points.size() <= most) {
    return {points.begin(), points.end()};
  }
  const std::size_t slices = (most - 2) / 2;
  const double width = (points.back().x - points.front().x) / static_cast<double>(slices);
  std::vector<CurvePoint> kept{points.front()};
  std::span<const CurvePoint> rest = points.subspan(1, points.size() - 2);
  for (std::size_t slice = 1; slice <= slices; ++slice) {
    const double edge = points.front().x + (width * static_cast<double>(slice));
    const auto end =
        slice == slices ? rest.end() : std::ranges::upper_bound(rest, edge, {}, &CurvePoint::x);
    if (end == rest.begin()) {
      continue;
    }
    const auto [lowest, highest] =
        std::ranges::minmax_element(rest.begin(), end, {}, &CurvePoint::y);
    kept.push_back(*std::min(lowest, highest));
    if (lowest != highest) {
      kept.push_back(*std::max(lowest, highest));
    }
    rest = {end, rest.end()};
  }
  kept.push_back(points.back());
  return kept;
}

}  // namespace sweepq
