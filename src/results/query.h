#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/workspace.h"
#include "results/ranking.h"

namespace sweepq {

/// Which trials to show, and in what order.
struct ResultsQuery {
  std::optional<std::string> step;
  std::optional<std::string> sort;
  std::optional<std::size_t> top;
  std::vector<std::string> where;
  /// The parameters to group by. If there are none, all but the seed.
  std::optional<std::vector<std::string>> group;
};

struct QueryAnswer {
  std::vector<ResultSet> sets;
  /// Only if the query groups.
  std::vector<GroupSet> groups;
  /// Of parameters that seem to have no effect, and of an objective that no trial has.
  std::vector<std::string> warnings;
  /// The filter left no trial.
  bool has_no_match = false;
};

/// Ranks, filters, and then groups or sorts. Throws for a name that none of the sets has.
QueryAnswer run_query(std::vector<ResultSet> sets, const ResultsQuery& query,
                      const Workspace& workspace);

}  // namespace sweepq
