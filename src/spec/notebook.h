#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace sweepq {

struct CodeCell {
  std::string source;
  /// It has the tag `parameters`. papermill sets a trial's values just after the first such cell.
  bool has_parameters = false;
};

/// What matters to us in a Jupyter notebook.
struct Notebook {
  std::vector<CodeCell> cells;
  bool names_kernel = false;
};

bool is_notebook_name(std::string_view path);

/// Nothing if the file cannot be read, or is no notebook.
std::optional<Notebook> read_notebook(const Path& file);

}  // namespace sweepq
