#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/error.h"

namespace sweepq {

/// The names of an enum's values, in order. Files and JSON hold these, never the numbers.
template <class Enum, std::size_t Count>
struct EnumNames {
  std::array<std::string_view, Count> names;

  constexpr std::string_view of(Enum value) const { return names[static_cast<std::size_t>(value)]; }

  Enum parse(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      throw Error("unknown word '" + std::string(name) + "'", "a newer sweepq may have written it");
    }
    return static_cast<Enum>(found - names.begin());
  }
};

template <class Enum, class... Names>
constexpr EnumNames<Enum, sizeof...(Names)> name_values(Names... names) {
  return {{names...}};
}

}  // namespace sweepq
