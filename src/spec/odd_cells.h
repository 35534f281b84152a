#pragma once

#include <string>
#include <vector>

#include "spec/table.h"

namespace sweepq {

/// Warns of what a spreadsheet's author hardly meant as a trial: a row of totals, or `#DIV/0!` or
/// `50 000` where a number belongs. They are passed on all the same, since any text is a value.
void warn_of_odd_cells(const Table& table, std::vector<std::string>& warnings);

}  // namespace sweepq
