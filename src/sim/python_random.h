#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <utility>

namespace sweepq::sim {

/// The numbers of Python's `random.Random(seed)`. Gavel's results depend on the order in which it
/// shuffles the GPU types, by a fifth of the makespan on a short trace.
class PythonRandom {
 public:
  /// `draws` is what an earlier one had used.
  PythonRandom(std::uint32_t seed, std::uint64_t draws);

  void shuffle(std::span<std::size_t> items);
  /// As `sample(range(bound), 2)`.
  std::pair<std::size_t, std::size_t> two_below(std::size_t bound);
  std::uint64_t draws() const { return draws_; }

 private:
  std::size_t below(std::size_t bound);

  std::mt19937 twister_;
  std::uint64_t draws_;
};

}  // namespace sweepq::sim
