#pragma once

// The words of a log, and the few of them that mean something to its reader.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/characters.h"

namespace sweepq {

/// The byte at `index`, or zero beyond either end.
inline char byte_at(std::string_view text, std::size_t index) {
  return index < text.size() ? text[index] : '\0';
}

inline char lower_byte(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline bool is_ascii_letter(char c) {
  return lower_byte(c) >= 'a' && lower_byte(c) <= 'z';
}

inline bool is_blank_byte(char c) {
  return c == ' ' || c == '\t';
}

inline std::size_t after_blanks(std::string_view text, std::size_t at) {
  while (is_blank_byte(byte_at(text, at))) {
    ++at;
  }
  return at;
}

inline std::size_t after_digits(std::string_view text, std::size_t at) {
  while (is_digit(byte_at(text, at))) {
    ++at;
  }
  return at;
}

/// Whether it starts a sign such as `±`, `│`, `：` or an emoji. Other text outside ASCII is
/// letters.
constexpr bool starts_symbol(unsigned char c) {
  return c == 0xC2 || c == 0xE2 || c >= 0xEF;
}

inline bool is_word_byte(char c) {
  static constexpr std::array<bool, 256> table = [] {
    std::array<bool, 256> is_word{};
    for (unsigned char b = 0; b < 255; ++b) {
      is_word.at(b) = (b >= '0' && b <= '9') || (b >= 'a' && b <= 'z') || (b >= 'A' && b <= 'Z') ||
                      b == '_' || (b >= 0x80 && !starts_symbol(b));
    }
    return is_word;
  }();
  return table[static_cast<unsigned char>(c)];
}

/// The end of the character at `at`, which is not part of a word.
inline std::size_t after_symbol(std::string_view text, std::size_t at) {
  if (starts_symbol(static_cast<unsigned char>(text[at]))) {
    while ((static_cast<unsigned char>(byte_at(text, at + 1)) & 0xC0U) == 0x80) {
      ++at;
    }
  }
  return at + 1;
}

/// Whether the colon at `at` is that of `mAP@0.5:0.95`.
bool is_within_iou_range(std::string_view text, std::size_t at);

/// The end of the word at `at`. These are one word each: `val/top-1`, `mAP@.5:.95`, `valid_0's`.
inline std::size_t after_word(std::string_view text, std::size_t at) {
  while (true) {
    while (is_word_byte(byte_at(text, at))) {
      ++at;
    }
    const char joint = byte_at(text, at);
    const char next = byte_at(text, at + 1);
    if (((joint == '-' || joint == '/' || joint == '.' || joint == '@') && is_word_byte(next)) ||
        (joint == '@' && next == '.') || (joint == '\'' && next == 's') ||
        (joint == ':' && text[at - 1] == '5' && is_within_iou_range(text, at))) {
      ++at;
    } else {
      return at;
    }
  }
}

inline bool equals_ignoring_case(std::string_view one, std::string_view other) {
  return one.size() == other.size() &&
         std::equal(one.begin(), one.end(), other.begin(),
                    [](char a, char b) { return lower_byte(a) == lower_byte(b); });
}

enum class WordKind : std::uint8_t {
  plain,
  training,     // `train`
  evaluation,   // `val`, `test`
  filler,       // It does not make another series: `final`, `INFO`, `ms`.
  count,        // Filler too, as is the number before it: `after 100 steps`.
  running,      // We put it before the name of a running mean.
  preposition,  // It ends the main part of a name: `accuracy on the test set`.
  conjunction,  // A name starts after it: `finished with loss`.
  verb,         // It stands for a colon: `loss is 0.5`.
  index,        // The number after it belongs to the name: `top 5 accuracy`.
  bound,        // The epoch or step after it is not the present one: `best`, `max`.
  share,        // `accuracy`, `error`
  ending,       // `Training done` is no heading.
  epoch,
  step,
  rank,
  settings,  // `args`, `Namespace`
  launcher,  // `python`
};

/// In any letter case.
WordKind kind_of_word(std::string_view word);

inline bool is_data_split(WordKind kind) {
  return kind == WordKind::training || kind == WordKind::evaluation;
}

}  // namespace sweepq
