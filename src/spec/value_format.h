#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sweepq {

/// Whether `format` is `[[fill]align][sign][0][width][.precision][type]`, as in Python.
bool is_value_format(std::string_view format);

/// Nothing if the format does not suit the value, as `d` does not suit `0.5`.
std::optional<std::string> format_value(const std::string& spelling, std::string_view format);

}  // namespace sweepq
