#pragma once

#include <span>
#include <string>

#include "base/workspace.h"
#include "cli/print/sheet.h"
#include "results/ranking.h"

namespace sweepq {

/// JSON and CSV put all experiments in one document. The others give each its own table.
void print_results(std::vector<ResultSet> sets, Format format, const Workspace& workspace);
void print_groups(std::span<const GroupSet> sets, Format format);

/// The log's last lines, set off from ours.
std::string quote_log(const Path& log, std::size_t lines, std::FILE* stream);

/// Prints `[`, then one element to a line, then `]`, without holding them all.
class JsonArrayPrinter {
 public:
  void add(std::string_view element);
  void finish() const;

 private:
  bool is_empty_ = true;
};

}  // namespace sweepq
