#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runner/printed/words.h"

namespace sweepq {

/// Searches for many keywords at once, in any letter case, by the shift-and method. It goes by
/// their first four bytes, and keywords may share a lane, so it also stops at some other text.
class KeywordFilter {
 public:
  /// An empty keyword is found everywhere.
  void add(std::string_view keyword) {
    keyword = keyword.substr(0, lane_width);
    const std::size_t lane_end = ((count_++ % lanes) + 1) * lane_width;
    const std::size_t first_bit = lane_end - keyword.size();
    finds_all_ = finds_all_ || keyword.empty();
    for (std::size_t index = 0; index < keyword.size(); ++index) {
      const char lower = lower_byte(keyword[index]);
      const char upper = is_ascii_letter(lower) ? static_cast<char>(lower - 'a' + 'A') : lower;
      const std::uint64_t bit = std::uint64_t{1} << (first_bit + index);
      masks_.at(static_cast<unsigned char>(lower)) |= bit;
      masks_.at(static_cast<unsigned char>(upper)) |= bit;
      starts_ |= index == 0 ? bit : 0;
    }
  }

  /// A place within the first keyword after `from`, or else the text's size.
  std::size_t find(std::string_view text, std::size_t from) const {
    std::uint64_t state = 0;
    for (; from < text.size() && !finds_all_; ++from) {
      state = ((state << 1U) | starts_) & masks_[static_cast<unsigned char>(text[from])];
      if ((state & lane_ends) != 0) {
        break;
      }
    }
    return from;
  }

 private:
  static constexpr std::size_t lane_width = 4;
  static constexpr std::size_t lanes = 16;
  static constexpr std::uint64_t lane_ends = 0x8888'8888'8888'8888;

  std::array<std::uint64_t, 256> masks_{};
  std::uint64_t starts_ = 0;
  std::size_t count_ = 0;
  bool finds_all_ = false;
};

}  // namespace sweepq
