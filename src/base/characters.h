#pragma once

#include <cctype>
#include <string>
#include <string_view>

// For scanners and for quoting, a byte at a time.

namespace sweepq {

inline bool is_one_of(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// A letter, a digit or an underscore.
inline bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// Removes the first character if it is one of these, and says whether it was.
inline bool take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || !is_one_of(text.front(), characters)) {
    return false;
  }
  text.remove_prefix(1);
  return true;
}

/// Puts a backslash before each of the `special` characters.
inline std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (is_one_of(c, special)) {
      escaped += '\\';
    }
    escaped += c;
  }
  return escaped;
}

}  // namespace sweepq
