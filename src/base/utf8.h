#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace sweepq {

/// Removes the first character from `text`. A malformed sequence loses one byte and gives nothing.
std::optional<char32_t> take_code_point(std::string_view& text);
void append_code_point(std::string& text, char32_t code_point);
bool is_valid_utf8(std::string_view text);

/// `text` on one line and safe to print: control characters and malformed bytes become escapes.
std::string printable(std::string_view text);

/// The columns that `text` takes on a terminal.
std::size_t display_width(std::string_view text);

/// Cuts `text` to `width` columns, ending it with "..." if anything is lost.
std::string shorten(std::string_view text, std::size_t width);

}  // namespace sweepq
