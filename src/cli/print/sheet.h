#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/csv.h"
#include "cli/print/terminal.h"

namespace sweepq {

enum class Format : std::uint8_t { table, csv, markdown, json };

struct Cell {
  std::string text;
  Style style = Style::plain;
};

/// Rows of text under a header. Whatever the cells hold, it stays text in each format.
struct Sheet {
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;
};

/// Aligned columns for stdout.
std::string to_table(const Sheet& sheet);
std::string to_csv(const Sheet& sheet);
std::string to_markdown(const Sheet& sheet);

std::string markdown_text(std::string_view text);

}  // namespace sweepq
