#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sweepq {

struct CurvePoint {
  double x = 0;
  double y = 0;

  bool operator==(const CurvePoint&) const = default;
};

/// At most `most` of the points, which are in order of x: both ends, and the lowest and the highest
/// of each narrow slice in between. So a spike of one point is kept, and the line covers the same
/// pixels as the whole would. `most` is at least 4.
std::vector<CurvePoint> thin_curve(std::span<const CurvePoint> points, std::size_t most);

}  // namespace sweepq
