#pragma once

#include <string>
#include <vector>

#include "base/workspace.h"
#include "results/ranking.h"

namespace sweepq {

/// What the user should know about steps that have ended.
struct Summary {
  std::vector<std::string> warnings;
  std::vector<std::string> lines;
  bool all_succeeded = true;

  void add(const ResultSet& set, const Workspace& workspace);
};

}  // namespace sweepq
