#include "base/utf8.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

namespace sweepq {
namespace {

struct Block {
  char32_t first;
  char32_t last;
};

template <std::size_t Count>
bool lies_in(const std::array<Block, Count>& blocks, char32_t c) {
  return std::ranges::any_of(blocks, [c](Block b) { return b.first <= c && c <= b.last; });
}

constexpr std::array combining{Block{0x300, 0x36F}, Block{0x200B, 0x200F}, Block{0xFE00, 0xFE0F}};
constexpr std::array wide{Block{0x1100, 0x115F},  Block{0x2E80, 0xA4CF}, Block{0xAC00, 0xD7A3},
                          Block{0xF900, 0xFAFF},  Block{0xFF00, 0xFF60}, Block{0x1F300, 0x1FAFF},
                          Block{0x20000, 0x3FFFD}};
// The last two reorder the text around them.
constexpr std::array controls{Block{0x0, 0x1F}, Block{0x7F, 0x9F}, Block{0x2028, 0x202E},
                              Block{0x2066, 0x2069}};

std::size_t width_of(char32_t c) {
  if (lies_in(combining, c)) {
    return 0;
  }
  return lies_in(wide, c) ? 2 : 1;
}

std::string escape(char32_t c) {
  switch (c) {
    case '\n':
      return "\\n";
    case '\r':
      return "\\r";
    case '\t':
      return "\\t";
    default:
      return c <= 0xFF ? fmt::format("\\x{:02x}", unsigned{c})
                       : fmt::format("\\u{:x}", unsigned{c});
  }
}

}  // namespace

std::optional<char32_t> take_code_point(std::string_view& text) {
  const std::string_view whole = text;
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) {
    return lead;
  }
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || whole.size() < length) {
    return std::nullopt;
  }
  char32_t c = lead & (0x7FU >> length);
  for (const char next : whole.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xC0U) != 0x80) {
      return std::nullopt;
    }
    c = (c << 6U) | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  if (c < least_of_length[length] || c > 0x10FFFF || (c >= 0xD800 && c <= 0xDFFF)) {
    return std::nullopt;
  }
  text = whole.substr(length);
  return c;
}

void append_code_point(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  unsigned trailing = 1;
  if (code_point >= 0x800) {
    trailing = code_point >= 0x10000 ? 3 : 2;
  }
  const unsigned lead_marker = 0xFF80U >> trailing;
  text += static_cast<char>(lead_marker | (code_point >> (6 * trailing)));
  while (trailing-- > 0) {
    text += static_cast<char>(0x80U | ((code_point >> (6 * trailing)) & 0x3FU));
  }
}

bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_code_point(text)) {
      return false;
    }
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::optional<char32_t> c = take_code_point(text);
    if (c && !lies_in(controls, *c)) {
      append_code_point(safe, *c);
    } else {
      safe += escape(c.value_or(byte));
    }
  }
  return safe;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    width += width_of(take_code_point(text).value_or('?'));
  }
  return width;
}

std::string shorten(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) {
    return std::string(text);
  }
  const std::string ellipsis(std::min<std::size_t>(3, width), '.');
  std::string kept;
  std::size_t used = ellipsis.size();
  while (true) {
    const char32_t c = take_code_point(text).value_or('?');
    used += width_of(c);
    if (used > width) {
      return kept + ellipsis;
    }
    append_code_point(kept, c);
  }
}

}  // namespace sweepq
