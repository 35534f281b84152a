#include "spec/value_format.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <fmt/format.h>

#include "base/characters.h"
#include "base/units.h"

namespace sweepq {
namespace {

constexpr std::string_view whole_types = "bdoxX";
constexpr std::string_view real_types = "eEfFgG%";
constexpr std::string_view alignments = "<>^";

/// Removes at most `most` of the characters from the front, and counts them.
std::size_t take(std::string_view& text, std::string_view characters, std::size_t most) {
  const std::size_t count = std::min({text.find_first_not_of(characters), text.size(), most});
  text.remove_prefix(count);
  return count;
}

/// `2.0` and `1e3` are whole too.
std::optional<std::int64_t> whole_number_in(std::string_view spelling) {
  if (const auto whole = parse_integer(spelling)) {
    return whole;
  }
  const auto real = parse_number(spelling);
  if (!real || *real != std::trunc(*real) || std::abs(*real) > 0x1p53) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*real);
}

template <class Type>
std::optional<std::string> formatted(std::string_view format, const std::optional<Type>& value) {
  if (!value) {
    return std::nullopt;
  }
  try {
    return fmt::format(fmt::runtime("{:" + std::string(format) + "}"), *value);
  } catch (const fmt::format_error&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_value_format(std::string_view format) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::size_t most_digits = 3;
  if (format.size() > 1 && is_one_of(format[1], alignments)) {
    format.remove_prefix(1);
  }
  take(format, alignments, 1);
  take(format, "+-", 1);
  take(format, digits, most_digits);
  if (take(format, ".", 1) > 0 && take(format, digits, most_digits) == 0) {
    return false;
  }
  return format.empty() || format == "s" ||
         (format.size() == 1 &&
          (is_one_of(format[0], whole_types) || is_one_of(format[0], real_types)));
}

std::optional<std::string> format_value(const std::string& spelling, std::string_view format) {
  const char type = format.back();
  const auto number = parse_number(spelling);
  if (type == '%') {
    const std::string fixed = std::string(format.substr(0, format.size() - 1)) + "f";
    const auto percent = formatted(fixed, number ? std::optional(*number * 100) : std::nullopt);
    return percent ? std::optional(*percent + "%") : std::nullopt;
  }
  if (is_one_of(type, real_types)) {
    return formatted(format, number);
  }
  const bool has_precision = format.find('.') != std::string_view::npos;
  if (is_one_of(type, whole_types) || (type != 's' && !has_precision && parse_integer(spelling))) {
    return formatted(format, whole_number_in(spelling));
  }
  return number && type != 's' ? formatted(format, number)
                               : formatted(format, std::optional(spelling));
}

}  // namespace sweepq
