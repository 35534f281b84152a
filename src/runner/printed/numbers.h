#pragma once

// The numbers of a log, as people print them.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runner/printed/words.h"

namespace sweepq {

/// The number that `text` starts with. Anything may follow it, as in `93.5%` or `12ms`.
std::optional<double> leading_number(std::string_view text);

/// Where the next number starts that is not part of a word or a path, or else the line's size.
std::size_t find_figure(std::string_view line, std::size_t from);

/// A number with what belongs to it: a unit, or the total that it is out of.
struct Figure {
  enum class Kind : std::uint8_t {
    integer,
    decimal,
    with_unit,   // `12ms`, `12.5k`, `0:02:07`
    percentage,  // `93%`
    fraction,    // `3/10`
    word,        // `2d_loss`, `5-fold`
    other,       // A date, a version, or a part of a file's name.
  };

  Kind kind = Kind::other;
  /// `12.5k` is 12500, a duration is in seconds, and `3/10` is 3.
  double value = 0;
  double total = 0;
  std::size_t end = 0;
};

Figure read_any_figure(std::string_view line, std::size_t at);

/// Up to 15 digits and these powers are exact, so their quotient is rounded correctly.
inline constexpr std::array powers_of_ten{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/// Adds those at `at` to `number`, and says where they end.
[[gnu::always_inline]] inline std::size_t take_digits(std::string_view text, std::size_t at,
                                                      std::uint64_t& number) {
  for (; at < text.size() && is_digit(text[at]); ++at) {
    number = (number * 10) + static_cast<std::uint64_t>(text[at] - '0');
  }
  return at;
}

/// Most are a few digits before a blank or a comma, and take no call.
[[gnu::always_inline]] inline Figure read_figure(std::string_view line, std::size_t at) {
  std::uint64_t digits = 0;
  const std::size_t point = take_digits(line, at, digits);
  const bool has_point = byte_at(line, point) == '.';
  const std::size_t end = has_point ? take_digits(line, point + 1, digits) : point;
  const char next = byte_at(line, end);
  const char second = byte_at(line, end + 1);
  const bool ends_plainly =
      end == line.size() || (next == ' ' && second != '/') || (next == ',' && second == ' ');
  if (point == at || end - at >= powers_of_ten.size() || !ends_plainly) {
    return read_any_figure(line, at);
  }
  const auto whole = static_cast<double>(static_cast<std::int64_t>(digits));
  return has_point ? Figure{Figure::Kind::decimal, whole / powers_of_ten[end - point - 1], 0, end}
                   : Figure{Figure::Kind::integer, whole, 0, end};
}

/// Replaces `0.51` in `0.51 (0.62)` or `0.51 (avg: 0.62)` by the running mean in the brackets.
/// Outside a loop over batches they may hold a deviation or the error rate, so there the two must
/// be alike.
bool take_running_mean(std::string_view line, bool is_in_loop, Figure& figure);

}  // namespace sweepq
