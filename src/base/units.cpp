#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "base/text.h"

namespace sweepq {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

constexpr std::array time_units{Unit{"ms", 0.001}, Unit{"s", 1},    Unit{"m", 60},
                                Unit{"min", 60},   Unit{"h", 3600}, Unit{"d", 86400}};
constexpr std::array size_units{Unit{"b", 1},        Unit{"kb", 1e3},     Unit{"mb", 1e6},
                                Unit{"gb", 1e9},     Unit{"tb", 1e12},    Unit{"kib", 0x1p10},
                                Unit{"mib", 0x1p20}, Unit{"gib", 0x1p30}, Unit{"tib", 0x1p40},
                                Unit{"k", 0x1p10},   Unit{"m", 0x1p20},   Unit{"g", 0x1p30},
                                Unit{"t", 0x1p40}};

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) {
    return std::nullopt;
  }
  return number;
}

/// Removes one number and its unit from the front of `text`.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  constexpr std::string_view digits = "0123456789.";
  const std::size_t unit_start = std::min(text.find_first_not_of(digits), text.size());
  const std::size_t unit_end = std::min(text.find_first_of(digits, unit_start), text.size());
  const std::optional<double> number = parse_number(text.substr(0, unit_start));
  const std::string name = to_lower(trim(text.substr(unit_start, unit_end - unit_start)));
  const auto unit = std::ranges::find(units, name, &Unit::name);
  text.remove_prefix(unit_end);
  if (!number || unit == units.end()) {
    return std::nullopt;
  }
  return *number * unit->scale;
}

/// Two fields are refused: `01:30` is an hour and a half to some, and 90 seconds to Slurm.
std::optional<double> seconds_on_clock(std::string_view text) {
  const auto fields = split(text, ':');
  if (fields.size() != 3) {
    return std::nullopt;
  }
  double seconds = 0;
  for (const std::string_view field : fields) {
    const auto count = parse_integer(field);
    if (!count || field.starts_with('-')) {
      return std::nullopt;
    }
    seconds = (seconds * 60) + static_cast<double>(*count);
  }
  return seconds;
}

std::optional<double> seconds_in(std::string_view text) {
  if (const auto number = parse_number(text)) {
    return number;
  }
  if (text.empty() || text.find(':') != std::string_view::npos) {
    return seconds_on_clock(text);
  }
  double seconds = 0;
  while (!text.empty()) {
    const auto part = take_quantity(text, time_units);
    if (!part) {
      return std::nullopt;
    }
    seconds += *part;
  }
  return seconds;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_whole<std::int64_t>(text);
}

std::optional<double> parse_number(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr double a_century = 100 * 365 * 86400.0;  // Far from overflowing any clock.
  const auto seconds = seconds_in(trim(text));
  if (!seconds || *seconds < 0 || *seconds > a_century) {
    return std::nullopt;
  }
  return Duration(std::llround(*seconds * 1000));
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  text = trim(text);
  const auto bytes = take_quantity(text, size_units);
  if (!bytes || !text.empty() || *bytes > 0x1p60) {
    return std::nullopt;
  }
  return std::llround(*bytes);
}

std::string format_duration(Duration duration) {
  if (duration > 0ms && duration < 100ms) {
    return fmt::format("{}ms", duration.count());
  }
  if (duration < 10s) {
    return fmt::format("{:g}s", std::round(to_seconds(duration) * 10) / 10);
  }
  const auto seconds = std::chrono::round<std::chrono::seconds>(duration).count();
  const auto minutes = seconds / 60;
  const auto hours = minutes / 60;
  if (minutes == 0) {
    return fmt::format("{}s", seconds);
  }
  if (hours == 0) {
    return fmt::format("{}m{:02}s", minutes, seconds % 60);
  }
  if (hours < 24) {
    return fmt::format("{}h{:02}m", hours, minutes % 60);
  }
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

std::string format_size(std::int64_t bytes) {
  constexpr std::array names{"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  while (amount >= 1024 && unit + 1 < names.size()) {
    amount /= 1024;
    ++unit;
  }
  return fmt::format("{:g}{}", std::round(amount * 10) / 10, names[unit]);
}

}  // namespace sweepq
