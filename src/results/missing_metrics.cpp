#include "results/missing_metrics.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "results/wording.h"
#include "runner/trial_metrics.h"

namespace sweepq {
namespace {

constexpr std::size_t most_names_offered = 5;

/// Each two letters that stand side by side, without case and separators.
std::set<std::string> letter_pairs_of(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  std::set<std::string> pairs;
  for (std::size_t at = 0; at + 1 < letters.size(); ++at) {
    pairs.insert(letters.substr(at, 2));
  }
  return pairs;
}

/// From 0 to 1. Unlike an edit distance, it finds `accuracy` close to `val/acc`.
double likeness_of(std::string_view one, std::string_view other) {
  const std::set<std::string> ours = letter_pairs_of(one);
  const std::set<std::string> theirs = letter_pairs_of(other);
  const auto shared =
      std::ranges::count_if(ours, [&](const std::string& pair) { return theirs.contains(pair); });
  return 2 * static_cast<double>(shared) / static_cast<double>(ours.size() + theirs.size() + 1);
}

std::vector<FoundSeries> nearest_series(const std::string& name, std::vector<FoundSeries> all) {
  all.erase(std::ranges::unique(all, {}, &FoundSeries::name).begin(), all.end());
  const auto likeness = [&](const FoundSeries& one) { return likeness_of(name, one.name); };
  std::ranges::stable_sort(all, std::greater(), likeness);
  const double least = all.empty() ? 0 : likeness(all.front()) / 2;
  std::erase_if(all, [&](const FoundSeries& one) { return likeness(one) < least; });
  all.resize(std::min(all.size(), most_names_offered));
  return all;
}

/// `'val acc' (0.81), 'train acc' (0.99)`.
std::string offer_names(std::span<const FoundSeries> all) {
  std::vector<std::string> names;
  for (const FoundSeries& one : all.first(std::min(all.size(), 2 * most_names_offered))) {
    names.push_back(fmt::format("{} ({})", in_quotes(one.name), format_metric(one.last.value)));
  }
  return join(names, ", ") + (all.size() > names.size() ? " and more" : "");
}

/// `'a', 'b' and 'c'`.
std::string list_in_words(std::vector<std::string> items, std::string_view conjunction) {
  const std::string last = items.back();
  items.pop_back();
  return items.empty() ? last : fmt::format("{} {} {}", join(items, ", "), conjunction, last);
}

std::string describe_doubt(const DoubtfulName& doubt, bool prunes, TrialId trial) {
  const std::string& taken = doubt.series.front().name;
  std::vector<std::string> all;
  std::vector<std::string> others;
  for (const FoundSeries& one : doubt.series | std::views::take(most_names_offered)) {
    all.push_back(fmt::format("{} ({})", in_quotes(one.name),
                              count_of(static_cast<std::int64_t>(one.reports), "report")));
    others.push_back(in_quotes(one.name));
  }
  others.erase(others.begin());
  const std::string way_to_others =
      doubt.hides_plain
          ? fmt::format("add '{}' to the metrics so that '{}' means the plain one", taken,
                        doubt.name)
          : list_in_words(others, "or") + (others.size() == 1 ? " for the other" : " for another");
  return fmt::format(
      "the name '{}' fits {}{}. The result is that of '{}'{}. Use {} (see `sweepq metrics {}`)",
      doubt.name, all.size() == 2 ? "both " : "", list_in_words(all, "and"), taken,
      prunes ? ", and trials are pruned by " + in_quotes(doubt.judged) : "",
      is_very_name(fit_of(doubt.name, taken))
          ? way_to_others
          : fmt::format("'{}' for that series alone, or {}", taken, way_to_others),
      short_name(trial));
}

/// It goes by the first trial that succeeded.
void warn_of_doubtful_names(const ResultSet& set, const Workspace& workspace,
                            std::vector<std::string>& warnings) {
  const Layout& layout = set.layout;
  const auto example = std::ranges::find_if(
      set.results, [](const TrialResult& one) { return one.row.state == TrialState::succeeded; });
  if (example == set.results.end()) {
    return;
  }
  const AttemptId last{example->row.trial, example->row.attempts};
  for (const DoubtfulName& doubt : find_doubts(workspace, last, layout.metric_specs)) {
    const bool prunes = layout.prunes && layout.objective &&
                        underlying_metric(layout.objective->metric) == doubt.name;
    warnings.push_back(describe_doubt(doubt, prunes, last.trial));
  }
}

/// The metrics that the objectives and the conditions name.
std::vector<std::string> criteria_in(const Layout& layout) {
  std::vector<std::string> names;
  for (const Objective& objective : layout.objectives()) {
    names.push_back(objective.metric);
  }
  for (const Expression& condition : requirements_of(layout)) {
    names.insert(names.end(), condition.names().begin(), condition.names().end());
  }
  return names;
}

}  // namespace

bool lacks_objective(const ResultSet& set) {
  const auto is_unseen = [&](const std::string& name) {
    return std::ranges::none_of(
        set.results, [&](const TrialResult& one) { return one.row.metrics.contains(name); });
  };
  return std::ranges::any_of(criteria_in(set.layout), is_unseen) &&
         std::ranges::any_of(set.results, [](const TrialResult& one) {
           return one.row.state == TrialState::succeeded;
         });
}

std::vector<std::string> warn_of_missing_metrics(const ResultSet& set, const Workspace& workspace) {
  const Layout& layout = set.layout;
  const std::vector<std::string> criteria = criteria_in(layout);
  std::vector<std::string> warnings;
  for (const MetricSpec& metric : layout.metric_specs) {
    const auto criterion = std::ranges::find(criteria, metric.name, underlying_metric);
    const bool is_criterion = criterion != criteria.end();
    const auto lacks_it = [&](const TrialResult& one) {
      return one.row.state == TrialState::succeeded &&
             !one.row.metrics.contains(is_criterion ? *criterion : metric.name);
    };
    const auto example = std::ranges::find_if(set.results, lacks_it);
    if (example == set.results.end() || parse_aggregate(metric.name)) {
      continue;
    }
    const AttemptId last{example->row.trial, example->row.attempts};
    const std::string trial = short_name(last.trial);
    const std::string problem =
        fmt::format("the metric '{}' is missing from {}", metric.name,
                    count_of(std::ranges::count_if(set.results, lacks_it), "trial"));
    if (const auto rivals = list_rivals(workspace, last, metric); !rivals.empty()) {
      warnings.push_back(fmt::format(
          "{}, since that name fits several series; use one of {} (see `sweepq metrics {}`)",
          problem, offer_names(rivals), trial));
    } else if (is_criterion) {
      const std::vector<FoundSeries> nearest =
          nearest_series(metric.name, list_series(workspace, last, {}, /*has_ended=*/true));
      warnings.push_back(
          nearest.empty() || !metric.pattern.empty()
              ? fmt::format("{}; print it as `{}: 0.5`, or give its pattern (see `sweepq logs {}`)",
                            problem, metric.name, trial)
              : fmt::format("{}; the nearest names are {}. Run again with the right one, which "
                            "repeats no trial (see `sweepq metrics {}`)",
                            problem, offer_names(nearest), trial));
    }
  }
  warn_of_doubtful_names(set, workspace, warnings);
  return warnings;
}

}  // namespace sweepq
