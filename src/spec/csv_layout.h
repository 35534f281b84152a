#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sweepq {

struct CsvLayout {
  char delimiter = ',';
  int header_line = 1;
  /// The first line above the header that holds a title or a note, if any does.
  std::optional<int> title_line;
};

/// Works out, from the first rows, how the cells are separated and which row names the columns.
CsvLayout find_layout(std::string_view text, std::optional<char> delimiter,
                      std::span<const std::string> known_names);

/// The known name that a header stands for, though its case, spaces or dashes may differ.
std::optional<std::string> match_header(std::string_view header,
                                        std::span<const std::string> known_names);

/// Whether the cell is a number, with a point or a decimal comma.
bool looks_numeric(std::string_view cell);

}  // namespace sweepq
