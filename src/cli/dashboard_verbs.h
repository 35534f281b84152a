#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/workspace.h"
#include "cli/verbs.h"

namespace sweepq {

struct UiOptions {
  /// What `simulate` wrote. With none, or with an experiment's name, the workspace is shown.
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

/// Whether the first name is a path for the simulation's views, and not an experiment. Throws for
/// what can be neither.
bool names_a_simulation(const std::vector<std::string>& names, const Workspace& workspace);

ExitStatus ui_verb(const CommonOptions& common, const UiOptions& options);
ExitStatus report_verb(const CommonOptions& common, const ReportOptions& options);

}  // namespace sweepq
