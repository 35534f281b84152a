#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_set>

#include "search/axes.h"
#include "search/point_builder.h"
#include "search/sampler.h"
#include "spec/space.h"

namespace sweepq {

/// Gives the points of `search.start`, and then those of `rest`, if there is one.
///
/// A parameter that a point leaves out gets the middle of its range, or the first of its
/// alternatives. If the space does not allow that, it gets a random value. `next` throws for a
/// point that does not lie in the space.
class StartSampler : public Sampler {
 public:
  StartSampler(const Space& space, const Search& search, PointBuilder& builder,
               std::unique_ptr<Sampler> rest = nullptr);

  bool next(Params& point) override;

 private:
  Params complete(const Node& wanted);

  const Space& space_;
  const Search& search_;
  PointBuilder& builder_;
  Axes axes_;
  std::unique_ptr<Sampler> rest_;
  std::size_t given_ = 0;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace sweepq
