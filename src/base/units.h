#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace sweepq {

inline constexpr std::int64_t bytes_per_mib = 1 << 20;

/// The whole of `text` as a decimal integer, with an optional sign.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// The whole of `text` as a finite decimal number, such as `-.5` or `1e-3`.
std::optional<double> parse_number(std::string_view text);

/// `90s`, `20m`, `1h30m`, `2d`, `500ms`, `01:00:00` or a number of seconds.
std::optional<Duration> parse_duration(std::string_view text);

/// Bytes in `150MiB` or `8GB`. A lone letter (`8G`) is binary, as in Slurm. The unit is required.
std::optional<std::int64_t> parse_size(std::string_view text);

/// The two largest units, as in `0.4s`, `12s`, `3m05s` or `2d04h`.
std::string format_duration(Duration duration);
std::string format_size(std::int64_t bytes);

}  // namespace sweepq
