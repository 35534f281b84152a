#include "spec/table.h"

#include <algorithm>

#include "base/hash.h"

namespace sweepq {

Table::Table(std::string source, std::vector<std::string> columns, std::size_t expected_bytes)
    : source_(std::move(source)), columns_(std::move(columns)) {
  cells_.reserve(expected_bytes);
}

void Table::add_row(const std::vector<std::string>& cells, int line) {
  invariant(cells.size() == columns_.size(), "a row has a cell for each column");
  rows_.push_back({static_cast<std::uint32_t>(cells_.size()), line});
  for (const std::string& cell : cells) {
    cells_ += cell;
    cells_ += '\0';
  }
}

std::vector<std::pair<int, int>> Table::drop_repeated_rows(const Params& defaults) {
  std::vector<std::string> fallbacks;
  for (const std::string& column : columns_) {
    const Value* value = find_value(defaults, column);
    fallbacks.push_back(value == nullptr || value->kind == Value::Kind::list ? "" : value->text);
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> rows_by_hash;
  rows_by_hash.reserve(size());
  for (std::size_t row = 0; row < size(); ++row) {
    Hasher hasher;
    Cursor cursor = cells(row);
    for (const std::string& fallback : fallbacks) {
      const std::string_view cell = cursor.take();
      hasher.add(cell.empty() ? fallback : cell);
    }
    rows_by_hash.emplace_back(hasher.digest(), row);
  }
  std::ranges::sort(rows_by_hash);

  constexpr int dropped = 0;  // No row is on this line.
  std::vector<std::pair<int, int>> repeats;
  for (std::size_t i = 1, first = 0; i < rows_by_hash.size(); ++i) {
    if (rows_by_hash[i].first != rows_by_hash[first].first) {
      first = i;
    } else {
      repeats.emplace_back(std::exchange(rows_[rows_by_hash[i].second].line, dropped),
                           rows_[rows_by_hash[first].second].line);
    }
  }
  std::erase_if(rows_, [](const Row& row) { return row.line == dropped; });
  std::ranges::sort(repeats);
  return repeats;
}

}  // namespace sweepq
