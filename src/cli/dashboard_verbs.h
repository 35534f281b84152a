#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/verbs.h"

namespace sweepq {

struct UiOptions {
  /// What `simulate` wrote. With none, the workspace is shown.
  std::vector<std::string> simulation;
  std::optional<std::string> port;
};

struct ReportOptions {
  /// Experiments, or what `simulate` wrote.
  std::vector<std::string> names;
  std::optional<Path> output;
  std::optional<std::size_t> top;
  bool logs = false;
};

ExitStatus ui_verb(const CommonOptions& common, const UiOptions& options);
ExitStatus report_verb(const CommonOptions& common, const ReportOptions& options);

}  // namespace sweepq
