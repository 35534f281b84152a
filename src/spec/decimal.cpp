#include "spec/decimal.h"

#include <algorithm>
#include <cstdlib>

#include "base/units.h"

namespace sweepq {

std::optional<Decimal> parse_decimal(std::string_view text) {
  constexpr std::int64_t most_places = 30;
  if (!parse_number(text)) {
    return std::nullopt;
  }
  const std::size_t exponent_start = text.find_first_of("eE");
  const auto exponent =
      exponent_start == std::string_view::npos ? 0 : parse_integer(text.substr(exponent_start + 1));
  if (!exponent || *exponent < -most_places || *exponent > most_places) {
    return std::nullopt;
  }
  std::int64_t places = -*exponent;
  std::string digits(text.substr(0, exponent_start));
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    places += static_cast<std::int64_t>(digits.size() - point);
  }
  auto units = parse_integer(digits);
  if (!units || places > most_places) {
    return std::nullopt;
  }
  for (; places > 0 && *units % 10 == 0; --places) {
    *units /= 10;
  }
  const int kept_places = std::max(static_cast<int>(places), 0);
  units = units_at({*units, static_cast<int>(places)}, kept_places);
  return units ? std::optional(Decimal{*units, kept_places}) : std::nullopt;
}

std::optional<std::int64_t> units_at(Decimal number, int places) {
  const auto lies_within = [&number](std::int64_t most) {
    return -most <= number.units && number.units <= most;
  };
  for (; number.places < places; ++number.places) {
    if (!lies_within(most_decimal_units / 10)) {
      return std::nullopt;
    }
    number.units *= 10;
  }
  return lies_within(most_decimal_units) ? std::optional(number.units) : std::nullopt;
}

std::string to_string(Decimal number) {
  for (; number.places > 0 && number.units % 10 == 0; --number.places) {
    number.units /= 10;
  }
  if (number.places == 0) {
    return std::to_string(number.units);
  }
  const auto places = static_cast<std::size_t>(number.places);
  std::string digits = std::to_string(std::abs(number.units));
  if (digits.size() <= places) {
    digits.insert(0, places + 1 - digits.size(), '0');
  }
  digits.insert(digits.size() - places, 1, '.');
  return number.units < 0 ? "-" + digits : digits;
}

double to_double(Decimal number) {
  return parse_number(to_string(number)).value_or(0);
}

std::string Range::at(std::uint64_t index) const {
  const std::int64_t units = first.units + (static_cast<std::int64_t>(index) * step);
  std::string text = to_string(Decimal{units, first.places});
  if (text.size() < width && units >= 0) {
    text.insert(0, width - text.size(), '0');
  }
  return text;
}

}  // namespace sweepq
