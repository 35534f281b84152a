#pragma once

#include <cstdint>

namespace sweepq {

/// SplitMix64. Unlike the standard library's distributions, it gives the same numbers for a seed
/// everywhere. Trials are drawn from it, so they must never change.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next();

  /// From 0 to `bound` - 1, each as likely.
  std::uint64_t below(std::uint64_t bound);

  /// At least 0 and less than 1.
  double uniform();

  /// With mean 0 and deviation 1, and never further than `widest_normal` from 0. Its last bit
  /// depends on the maths library.
  double normal();

  static constexpr double widest_normal = 9;

 private:
  std::uint64_t state_;
};

}  // namespace sweepq
