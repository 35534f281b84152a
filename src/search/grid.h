#pragma once

#include <cstdint>

#include "search/point_builder.h"
#include "search/sampler.h"
#include "spec/space.h"

namespace sweepq {

/// Writes the point that has this place in the grid, or returns false if it is excluded. The rows
/// vary slowest and the last parameter fastest.
bool grid_point(const Space& space, std::uint64_t index, PointBuilder& builder, Params& point);

class GridSampler : public Sampler {
 public:
  GridSampler(const Space& space, PointBuilder& builder) : space_(space), builder_(builder) {}

  bool next(Params& point) override;

 private:
  const Space& space_;
  PointBuilder& builder_;
  std::uint64_t index_ = 0;
};

}  // namespace sweepq
