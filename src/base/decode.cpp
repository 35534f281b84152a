#include "base/decode.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "base/units.h"
#include "base/utf8.h"

namespace sweepq {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view save_as_utf8 = "save it as UTF-8 text";
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

struct WideEncoding {
  std::string_view mark;
  std::size_t unit_bytes;
  bool big_endian;
};

// UTF-32 comes first, since one of its marks begins with one of UTF-16's.
constexpr WideEncoding utf16_little{"\xFF\xFE", 2, false};
constexpr WideEncoding utf16_big{"\xFE\xFF", 2, true};
constexpr std::array wide_encodings{WideEncoding{"\xFF\xFE\0\0"sv, 4, false},
                                    WideEncoding{"\0\0\xFE\xFF"sv, 4, true}, utf16_little,
                                    utf16_big};

/// Bytes 0x80 to 0x9F, where Windows-1252 differs from Latin-1. Zero where it has no character.
constexpr std::array<char16_t, 32> windows_1252{
    0x20AC, 0,      0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
    0x2039, 0x0152, 0,      0x017D, 0,      0,      0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
    0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0,      0x017E, 0x0178};

SourcePosition position_after(std::string_view text, const std::string& source) {
  return {source, 1 + static_cast<int>(std::ranges::count(text, '\n'))};
}

std::optional<WideEncoding> wide_encoding_of(std::string_view bytes) {
  for (const WideEncoding& encoding : wide_encodings) {
    if (bytes.starts_with(encoding.mark)) {
      return encoding;
    }
  }
  // With no mark, UTF-16 shows in the zero halves of its first two characters.
  if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0)) {
    if (bytes[1] == 0 && bytes[3] == 0) {
      return utf16_little;
    }
    if (bytes[0] == 0 && bytes[2] == 0) {
      return utf16_big;
    }
  }
  return std::nullopt;
}

/// Nothing if the bytes end in the middle of a unit.
std::optional<char32_t> take_unit(std::string_view& bytes, const WideEncoding& encoding) {
  if (bytes.size() < encoding.unit_bytes) {
    return std::nullopt;
  }
  char32_t unit = 0;
  for (std::size_t i = 0; i < encoding.unit_bytes; ++i) {
    const std::size_t index = encoding.big_endian ? i : encoding.unit_bytes - 1 - i;
    unit = (unit << 8U) | static_cast<unsigned char>(bytes[index]);
  }
  bytes.remove_prefix(encoding.unit_bytes);
  return unit;
}

std::optional<char32_t> take_wide_character(std::string_view& bytes, const WideEncoding& encoding) {
  const auto unit = take_unit(bytes, encoding);
  if (!unit || *unit > 0x10FFFF) {
    return std::nullopt;
  }
  if (*unit < 0xD800 || *unit > 0xDFFF) {
    return unit;
  }
  const char32_t low = take_unit(bytes, encoding).value_or(0);
  if (*unit > 0xDBFF || low < 0xDC00 || low > 0xDFFF) {
    return std::nullopt;
  }
  return 0x10000 + ((*unit - 0xD800) << 10U) + (low - 0xDC00);
}

std::string from_wide(std::string_view bytes, const WideEncoding& encoding,
                      const std::string& source) {
  std::string text;
  while (!bytes.empty()) {
    const auto character = take_wide_character(bytes, encoding);
    if (!character) {
      throw Error(position_after(text, source), "the UTF-16 or UTF-32 text is damaged here",
                  save_as_utf8);
    }
    append_code_point(text, *character);
  }
  return text;
}

/// Accented letters in Windows-1252 hardly ever form a UTF-8 sequence, so a file that has both
/// kinds was pasted together, and either reading would garble a part of it.
void refuse_mixed_encodings(std::string_view bytes, const std::string& source) {
  std::optional<std::size_t> first_malformed;
  bool has_utf8 = false;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t offset = bytes.size() - rest.size();
    if (const auto character = take_code_point(rest)) {
      has_utf8 = has_utf8 || *character >= 0x80;
    } else if (!first_malformed) {
      first_malformed = offset;
    }
  }
  if (has_utf8 && first_malformed) {
    throw Error(position_after(bytes.substr(0, *first_malformed), source),
                "this line is not UTF-8, though other parts of the file are", save_as_utf8);
  }
}

std::string from_windows_1252(std::string_view bytes, const std::string& source) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    const char32_t character = byte >= 0x80 && byte < 0xA0 ? windows_1252[byte - 0x80U] : byte;
    if (character == 0 && byte != 0) {
      throw Error(position_after(text, source), "the text is neither UTF-8 nor Windows-1252",
                  save_as_utf8);
    }
    append_code_point(text, character);
  }
  return text;
}

void unify_line_ends(std::string& text) {
  std::size_t kept = std::min(text.find('\r'), text.size());
  bool after_return = false;
  for (std::size_t i = kept; i < text.size(); ++i) {
    const char c = text[i];
    if (c != '\n' || !after_return) {
      text[kept++] = c == '\r' ? '\n' : c;
    }
    after_return = c == '\r';
  }
  text.resize(kept);
}

}  // namespace

std::string decode_text(std::string bytes, const std::string& source) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw Error({source}, "this is a workbook or an archive, not text", "save the sheet as CSV");
  }
  std::string text = std::move(bytes);
  if (const auto encoding = wide_encoding_of(text)) {
    text = from_wide(text, *encoding, source);
  } else if (text.find('\0') == std::string::npos && !is_valid_utf8(text)) {
    refuse_mixed_encodings(text, source);
    text = from_windows_1252(text, source);
  }
  std::size_t start = 0;
  while (text.compare(start, utf8_mark.size(), utf8_mark) == 0) {
    start += utf8_mark.size();
  }
  text.erase(0, start);
  if (text.ends_with('\x1A')) {  // How DOS programs end a file.
    text.pop_back();
  }
  unify_line_ends(text);
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    throw Error(position_after(std::string_view(text).substr(0, nul), source),
                "the file holds a NUL byte, so it is not text", save_as_utf8);
  }
  return text;
}

std::string read_text_file(const Path& path, const std::string& source, std::size_t most_bytes) {
  const auto refuse_above_limit = [&](std::size_t size) {
    if (size > most_bytes) {
      throw Error({source},
                  "the file is larger than " + format_size(static_cast<std::int64_t>(most_bytes)),
                  "split it into several");
    }
  };
  refuse_above_limit(static_cast<std::size_t>(size_of_file(path)));
  std::string bytes = read_file(path, most_bytes + 1);
  refuse_above_limit(bytes.size());  // A pipe has no size until it is read.
  std::string text = decode_text(std::move(bytes), source);
  if (text.starts_with("```")) {
    throw Error({source, 1}, "the text was pasted with its Markdown fence",
                "remove the lines that start with ```");
  }
  return text;
}

}  // namespace sweepq
