#pragma once

#include "spec/value.h"

namespace sweepq {

/// Picks points of a space, none of them twice and none that is excluded.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// Writes the next point. Returns false if there are no more.
  virtual bool next(Params& point) = 0;
};

}  // namespace sweepq
