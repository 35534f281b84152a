#pragma once

#include <cstdlib>
#include <iostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/random.h"

namespace sweepq {

/// A new generator for each run. It prints its seed, and SWEEPQ_TEST_SEED replays one.
inline Random seeded_random() {
  const char* given = std::getenv("SWEEPQ_TEST_SEED");
  const std::uint64_t seed = given != nullptr ? std::stoull(given) : std::random_device()();
  std::cout << "SWEEPQ_TEST_SEED=" << seed << '\n';
  return Random(seed);
}

/// Up to `most` of the pieces, in any order.
inline std::string random_text(Random& random, const std::vector<std::string_view>& pieces,
                               std::uint64_t most) {
  std::string text;
  for (std::uint64_t count = random.below(most + 1); count > 0; --count) {
    text += pieces[random.below(pieces.size())];
  }
  return text;
}

/// The message of the Error that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace sweepq
