#include "sim/python_random.h"

#include <algorithm>
#include <array>
#include <bit>

namespace sweepq::sim {
namespace {

/// A seed sequence that gives the Mersenne Twister the state that its authors' `init_by_array`
/// makes from a key of one word, as Python does.
struct KeyOfOneWord {
  using result_type = std::uint32_t;

  template <class Iterator>
  void generate(Iterator out, Iterator /*end*/) const {
    std::array<std::uint32_t, std::mt19937::state_size> state{19'650'218};
    std::uint32_t at = 1;
    const auto from_previous = [&](std::uint32_t factor) {
      return (state[at - 1] ^ (state[at - 1] >> 30U)) * factor;
    };
    const auto advance = [&] {
      if (++at == state.size()) {
        state.front() = state.back();
        at = 1;
      }
    };
    for (; at < state.size(); ++at) {
      state[at] = from_previous(1'812'433'253) + at;
    }
    at = 1;
    for (std::size_t step = 0; step < state.size(); ++step, advance()) {
      state[at] = (state[at] ^ from_previous(1'664'525)) + key;
    }
    for (std::size_t step = 1; step < state.size(); ++step, advance()) {
      state[at] = (state[at] ^ from_previous(1'566'083'941)) - at;
    }
    state.front() = 1U << 31U;
    std::ranges::copy(state, out);
  }

  std::uint32_t key = 0;
};

std::mt19937 twister_for(std::uint32_t seed) {
  KeyOfOneWord key{seed};
  return std::mt19937(key);
}

}  // namespace

PythonRandom::PythonRandom(std::uint32_t seed, std::uint64_t draws)
    : twister_(twister_for(seed)), draws_(draws) {
  twister_.discard(draws);
}

void PythonRandom::shuffle(std::span<std::size_t> items) {
  for (std::size_t left = items.size(); left > 1; --left) {
    std::swap(items[left - 1], items[below(left)]);
  }
}

std::pair<std::size_t, std::size_t> PythonRandom::two_below(std::size_t bound) {
  // Python takes the first out of a short list, but draws again from a long one.
  constexpr std::size_t longest_short_list = 21;
  const std::size_t first = below(bound);
  if (bound <= longest_short_list) {
    const std::size_t second = below(bound - 1);
    return {first, second == first ? bound - 1 : second};
  }
  std::size_t second = first;
  while (second == first) {
    second = below(bound);
  }
  return {first, second};
}

std::size_t PythonRandom::below(std::size_t bound) {
  while (true) {
    ++draws_;
    if (const std::size_t drawn = twister_() >> (32 - std::bit_width(bound)); drawn < bound) {
      return drawn;
    }
  }
}

}  // namespace sweepq::sim
