#pragma once

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/best.h"
#include "model/views.h"
#include "spec/value.h"

namespace sweepq {

struct TrialResult {
  TrialRow row;
  Params params;
  /// These two are as in `Rank`, once its set has been ranked. Rank before filtering, so that
  /// hiding a failed seed does not make its point complete.
  std::size_t point = 0;
  Tier tier = Tier::complete;
  /// With several objectives: whether its point is on the Pareto front. Filtering and ranking again
  /// changes neither this nor `feasible`.
  std::optional<bool> pareto;
  /// With `search.require`, once it has a result: whether it and its point's other seeds meet that.
  std::optional<bool> feasible;
};

using TrialList = std::vector<const TrialResult*>;

/// One experiment's trials.
struct ResultSet {
  Layout layout;
  std::vector<TrialResult> results;
};

/// The experiment's name, and in a pipeline the step's too.
std::string title_of(const Layout& layout);

struct Spread {
  double mean = 0;
  /// Of the sample. Nothing for a single value.
  std::optional<double> deviation;
};

/// Trials that have some parameters' values in common.
struct ResultGroup {
  Params params;
  std::vector<TrialId> trials;
  /// The metrics are over those that succeeded, or if none did, over those that were pruned.
  int successes = 0;
  std::map<std::string, Spread, std::less<>> metrics;
  /// By the objective.
  PointScore score;
  /// As in `TrialResult`, but among the groups.
  std::optional<bool> pareto;
  std::optional<bool> feasible;
};

struct GroupSet {
  Layout layout;
  std::vector<ResultGroup> groups;
};

/// A metric, a parameter, or one of `trial`, `state`, `attempts`, `exit_code`, `seconds`,
/// `pareto` and `feasible`.
struct SortKey {
  std::string name;
  bool descending = false;
  /// It is an objective, best first. Then what ran to its end comes first here too.
  bool is_best_first = false;
};

/// Numbers by value, so that `1e-3` is `0.001`; then text.
std::weak_ordering compare_values(const Value& one, const Value& other);

/// `NAME`, `NAME:asc` or `NAME:desc`. An objective's own direction is the default for it and
/// for its aggregates.
SortKey parse_sort_key(const std::string& text, const Layout& layout);

/// Every name that can be sorted or filtered by.
std::vector<std::string> column_names(const ResultSet& set);

/// `pareto` and `feasible`, or those of them that the step's trials have.
std::vector<std::string> verdict_names(const Layout& layout);

std::vector<Expression> requirements_of(const Layout& layout);

void require_known(const std::string& name, const std::vector<std::string>& known,
                   const char* flag);

/// The value that a `SortKey` of this name goes by. A metric that is not finite has none.
std::optional<Value> look_up(const TrialResult& result, std::string_view name);

/// By the rule in model/best.h. Without an objective, points stay in their order. With several,
/// those of the Pareto front come first.
void rank(ResultSet& set);

/// Of some trials of a ranked set, by any metric.
PointScore score_of(std::span<const TrialResult* const> trials, std::string_view metric);

/// Whether the seeds of each point stay together in this order.
bool keeps_points_together(const SortKey& key, const ResultSet& set);

/// How many of the first trials make up `points` points.
template <class Trials, class Projection>
std::size_t count_trials_of_top(const Trials& trials, std::size_t points, Projection point_of) {
  std::size_t count = 0;
  for (; count < trials.size(); ++count) {
    const bool starts_point = count == 0 || std::invoke(point_of, trials[count]) !=
                                                std::invoke(point_of, trials[count - 1]);
    if (starts_point && points-- == 0) {
      break;
    }
  }
  return count;
}

void sort(std::vector<TrialResult>& results, const SortKey& key);
void sort(TrialList& results, const SortKey& key);

/// The trials of a ranked set, by those parameters or by all but the seeds. Best first.
std::vector<ResultGroup> group(const ResultSet& set, const std::vector<std::string>& by);

void sort(std::vector<ResultGroup>& groups, const SortKey& key);

}  // namespace sweepq
