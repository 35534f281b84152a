#include "base/random.h"

#include <cmath>
#include <numbers>

#include "base/error.h"

namespace sweepq {

std::uint64_t Random::next() {
  state_ += 0x9E3779B97F4A7C15;
  std::uint64_t bits = state_;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31U);
}

std::uint64_t Random::below(std::uint64_t bound) {
  invariant(bound > 0, "there is a number to draw");
  // Leaving these out makes the count of outcomes a multiple of `bound`.
  const std::uint64_t surplus = (0 - bound) % bound;
  std::uint64_t bits = next();
  while (bits < surplus) {
    bits = next();
  }
  return bits % bound;
}

double Random::uniform() {
  return static_cast<double>(next() >> 11U) * 0x1p-53;
}

double Random::normal() {
  // The Box-Muller transform.
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

}  // namespace sweepq
