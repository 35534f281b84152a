#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/table.h"

namespace sweepq {

struct TableOptions {
  /// Each is worked out from the text unless it is given.
  std::optional<char> delimiter;
  std::optional<char> decimal_mark;
  /// The names that the spec uses. A header that is one of them but for its case becomes it.
  std::vector<std::string> known_names;
};

/// Reads CSV as people and spreadsheets save it. `text` has been through `decode_text`.
Table read_table(std::string_view text, const std::string& source, const TableOptions& options,
                 std::vector<std::string>& warnings);

}  // namespace sweepq
