#pragma once

// The numbers of a log, as people print them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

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

Figure read_figure(std::string_view line, std::size_t at);

/// Replaces `0.51` in `0.51 (0.62)` or `0.51 (avg: 0.62)` by the running mean in the brackets.
/// Outside a loop over batches they may hold a deviation, so there the two must be alike.
bool take_running_mean(std::string_view line, bool is_in_loop, Figure& figure);

}  // namespace sweepq
