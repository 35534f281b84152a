#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_set>

#include "search/axes.h"
#include "search/point_builder.h"
#include "search/random_sampler.h"
#include "search/sampler.h"
#include "spec/space.h"

namespace sweepq {

/// Spreads points more evenly than chance does. The sequence depends on the seed, and not on how
/// many points are wanted, nor on the order in which parameters, values or cases are written.
class SobolSampler : public Sampler {
 public:
  SobolSampler(const Space& space, const Search& search, PointBuilder& builder);
  ~SobolSampler() override;

  bool next(Params& point) override;

 private:
  class Sequence;

  const Space& space_;
  const Search& search_;
  PointBuilder& builder_;
  Axes axes_;
  std::unique_ptr<Sequence> sequence_;
  std::unordered_set<std::uint64_t> seen_;
  /// Takes over once new points are hard to hit, since it knows how to find the last ones.
  std::optional<RandomSampler> mopper_;
};

}  // namespace sweepq
