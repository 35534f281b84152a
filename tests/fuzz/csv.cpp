#include "fuzz.h"
#include "spec/csv_table.h"

namespace sweepq {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return check_text(data, size, [](const std::string& text) {
    std::vector<std::string> warnings;
    Table table = read_table(text, "input", {.known_names = {"lr", "batch-size"}}, warnings);
    table.drop_repeated_rows({});
    invariant(table.size() > 0 && !table.columns().empty(), "a table is not empty");
    Table::Cursor cells = table.cells(table.size() - 1);
    for (const std::string& column : table.columns()) {
      invariant(!column.empty() && is_valid_utf8(cells.take()), "a cell has a name and is text");
    }
  });
}

}  // namespace sweepq
