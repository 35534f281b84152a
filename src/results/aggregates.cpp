#include "results/aggregates.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <re2/re2.h>

#include "runner/trial_metrics.h"

namespace sweepq {
namespace {

/// The pieces of the text, outside quotes, that look like a call of `max`, `min` or `mean`.
std::vector<std::string_view> aggregate_calls_in(std::string_view text) {
  static const RE2 quoted_or_call(
      R"re(`[^`]*`|'[^']*'|"[^"]*"|\b((?:max|min|mean)\((?:[^()]|\([^()]*\))*\)))re");
  std::vector<std::string_view> calls;
  re2::StringPiece rest(text.data(), text.size());
  for (re2::StringPiece call; RE2::FindAndConsume(&rest, quoted_or_call, &call);) {
    if (!call.empty()) {
      calls.emplace_back(call.data(), call.size());
    }
  }
  return calls;
}

/// The last value of the objective, and its best.
std::optional<std::pair<double, double>> last_and_best(const Metrics& metrics,
                                                       const Aggregate& best) {
  const auto last = metrics.find(best.metric);
  if (last == metrics.end()) {
    return std::nullopt;
  }
  const auto peak = metrics.peaks.find(best.name());
  return std::pair(last->second, peak == metrics.peaks.end() ? last->second : peak->second.value);
}

}  // namespace

std::string quote_aggregates(const std::string& condition, const std::vector<std::string>& known) {
  std::string quoted;
  const char* copied = condition.data();
  for (const std::string_view call : aggregate_calls_in(condition)) {
    const std::optional<Aggregate> aggregate = parse_aggregate(call);
    if (aggregate && std::ranges::count(known, aggregate->name()) > 0) {
      quoted.append(copied, call.begin()).append('`' + aggregate->name() + '`');
      copied = call.data() + call.size();
    }
  }
  return quoted.append(copied, condition.data() + condition.size());
}

std::vector<Aggregate> missing_aggregates(const ResultSet& set, std::string_view text) {
  std::string unquoted(text);
  std::erase(unquoted, '`');
  std::vector<Aggregate> missing;
  for (const std::string_view call : aggregate_calls_in(unquoted)) {
    const std::optional<Aggregate> aggregate = parse_aggregate(call);
    const auto has_such_a_parameter = [&](const TrialResult& result) {
      return find_value(result.params, aggregate->metric) != nullptr;  // It may be a list.
    };
    if (aggregate && std::ranges::count(set.layout.metrics, aggregate->name()) == 0 &&
        std::ranges::none_of(set.results, has_such_a_parameter)) {
      missing.push_back(*aggregate);
    }
  }
  return missing;
}

void add_aggregates(ResultSet& set, const std::vector<Aggregate>& aggregates,
                    const Workspace& workspace) {
  if (aggregates.empty()) {
    return;
  }
  std::vector<MetricSpec> specs = set.layout.metric_specs;
  for (const Aggregate& aggregate : aggregates) {
    specs.push_back({aggregate.name()});
  }
  const MetricQuery query(specs, set.layout.counter);
  for (TrialResult& result : set.results) {
    TrialRow& row = result.row;
    Metrics found =
        read_trial_metrics(workspace, {row.trial, row.attempts}, query, !is_pending(row.state));
    for (const Aggregate& aggregate : aggregates) {
      row.metrics.insert(found.extract(aggregate.name()));
      row.metrics.peaks.insert(found.peaks.extract(aggregate.name()));
    }
  }
  for (const Aggregate& aggregate : aggregates) {
    if (std::ranges::count(set.layout.metrics, aggregate.name()) == 0 &&
        std::ranges::any_of(set.results, [&](const TrialResult& result) {
          return result.row.metrics.contains(aggregate.name());
        })) {
      set.layout.metrics.push_back(aggregate.name());
    }
  }
}

std::string best_that_ranks_differently(const ResultSet& set) {
  const std::optional<Aggregate> best = best_of_objective(set.layout.objective);
  if (!best || !set.layout.further_objectives.empty()) {
    return {};
  }
  const double sign = best->kind == Aggregate::Kind::max ? 1 : -1;
  const auto score = [sign](double value) {
    return std::isfinite(value) ? sign * value : -HUGE_VAL;
  };
  std::vector<std::pair<double, double>> scores;
  for (const TrialResult& result : set.results) {
    if (const auto values = last_and_best(result.row.metrics, *best);
        values && result.row.state == TrialState::succeeded) {
      scores.emplace_back(score(values->first), -score(values->second));
    }
  }
  // Those with the same last value stand best first, so a tie that the best would break counts.
  std::ranges::sort(scores);
  const bool is_same_order =
      std::ranges::is_sorted(scores, std::greater(), &std::pair<double, double>::second);
  return is_same_order ? "" : best->name();
}

void show_best_if_it_ranks_differently(ResultSet& set) {
  const std::string name = best_that_ranks_differently(set);
  std::vector<std::string>& names = set.layout.metrics;
  if (name.empty() || std::ranges::count(names, name) > 0) {
    return;
  }
  names.insert(names.begin(), name);
  const Aggregate best = best_of_objective(set.layout.objective).value();
  for (TrialResult& result : set.results) {
    if (const auto values = last_and_best(result.row.metrics, best)) {
      result.row.metrics.emplace(name, values->second);
    }
  }
}

}  // namespace sweepq
