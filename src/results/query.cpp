#include "results/query.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "results/aggregates.h"
#include "results/missing_metrics.h"
#include "results/same_results.h"
#include "results/selection.h"
#include "results/trial_filter.h"

namespace sweepq {
namespace {

void sort_and_cut(ResultSet& set, const ResultsQuery& query) {
  if (!query.where.empty()) {
    rank(set);  // Means are over the seeds that are left.
  }
  bool counts_points = true;
  if (query.sort) {
    const SortKey key = parse_sort_key(*query.sort, set.layout);
    sort(set.results, key);
    counts_points = keeps_points_together(key, set);
  }
  const std::size_t top = query.top.value_or(SIZE_MAX);
  set.results.resize(counts_points ? count_trials_of_top(set.results, top, &TrialResult::point)
                                   : std::min(set.results.size(), top));
}

GroupSet grouped(const ResultSet& set, const std::vector<std::string>& by,
                 const ResultsQuery& query) {
  std::vector<ResultGroup> groups = group(set, by);
  if (query.sort) {
    sort(groups, parse_sort_key(*query.sort, set.layout));
  }
  groups.resize(std::min(groups.size(), query.top.value_or(SIZE_MAX)));
  return {set.layout, std::move(groups)};
}

void keep_step(std::vector<ResultSet>& sets, const std::string& step) {
  std::vector<std::string> names;
  for (const ResultSet& set : sets) {
    names.push_back(set.layout.step);
  }
  place_of_name("step", step, names, "--step");
  std::erase_if(sets, [&](const ResultSet& set) { return set.layout.step != step; });
}

/// The names that any of the experiments has, after checking those in the query against them.
std::vector<std::string> check_names(const std::vector<ResultSet>& sets,
                                     const ResultsQuery& query) {
  std::vector<std::string> known;
  for (const ResultSet& set : sets) {
    std::ranges::copy(column_names(set), std::back_inserter(known));
  }
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  if (query.sort && !sets.empty()) {
    require_known(parse_sort_key(*query.sort, {}).name, known, "--sort");
  }
  for (const std::string& name : query.group.value_or(std::vector<std::string>{})) {
    require_known(name, known, "--group");
    const auto has_it = [&](const TrialResult& result) {
      return find_value(result.params, name) != nullptr;
    };
    if (std::ranges::none_of(
            sets, [&](const ResultSet& set) { return std::ranges::any_of(set.results, has_it); })) {
      throw Error({"--group"}, fmt::format("'{}' is not a parameter", name),
                  "group by parameters only");
    }
  }
  return known;
}

}  // namespace

QueryAnswer run_query(std::vector<ResultSet> sets, const ResultsQuery& query,
                      const Workspace& workspace) {
  QueryAnswer answer;
  if (query.step) {
    keep_step(sets, *query.step);
  }
  for (ResultSet& set : sets) {
    if (const std::optional<std::string> warning = warn_of_same_results(set)) {
      answer.warnings.push_back(*warning);
    }
    if (lacks_objective(set)) {
      std::ranges::move(warn_of_missing_metrics(set, workspace),
                        std::back_inserter(answer.warnings));
    }
    const std::string asked = join(query.where, " ") + ' ' + query.sort.value_or("");
    add_aggregates(set, missing_aggregates(set, asked), workspace);
    rank(set);
  }
  filter(sets, query.where, check_names(sets, query));
  answer.has_no_match =
      !query.where.empty() && !sets.empty() &&
      std::ranges::all_of(sets, [](const ResultSet& set) { return set.results.empty(); });
  for (ResultSet& set : sets) {
    if (query.group) {
      answer.groups.push_back(grouped(set, *query.group, query));
    } else {
      sort_and_cut(set, query);
    }
  }
  answer.sets = std::move(sets);
  return answer;
}

}  // namespace sweepq
