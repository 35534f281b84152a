#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sweepq {

/// `units` times ten to the power of `-places`. Steps of 0.1 add up exactly in it.
struct Decimal {
  std::int64_t units = 0;
  int places = 0;
};

/// Keeps sums and differences of units from overflowing.
inline constexpr std::int64_t most_decimal_units = 1'000'000'000'000'000'000;

/// With the fewest places that hold it. Nothing if it is no number, or has too many digits.
std::optional<Decimal> parse_decimal(std::string_view text);

/// Its units when it is written with at least as many places, if they fit.
std::optional<std::int64_t> units_at(Decimal number, int places);

/// With no exponent and no trailing zeros.
std::string to_string(Decimal number);
double to_double(Decimal number);

/// Evenly spaced numbers.
struct Range {
  Decimal first;
  /// In the units of `first`.
  std::int64_t step = 1;
  std::uint64_t count = 0;
  /// Whole numbers are padded with zeros to this many digits.
  std::size_t width = 0;

  std::string at(std::uint64_t index) const;
};

}  // namespace sweepq
