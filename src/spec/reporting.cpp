#include "spec/reporting.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/patterns.h"
#include "spec/prune_rule.h"

namespace sweepq {
namespace {

std::string metric_name(const std::string& name, const SourcePosition& where) {
  if (trim(name).empty() || printable(name) != name) {
    throw Error(where, in_quotes(name) + " cannot be a metric's name",
                "give the name that the script prints");
  }
  const std::string_view text = trim(name);
  if (const std::optional<Aggregate> aggregate = parse_aggregate(text)) {
    return aggregate->name();
  }
  if (text.starts_with("mean(")) {
    throw Error(where, in_quotes(text) + " does not say which values to take the mean of",
                fmt::format("write mean(NAME, K) for the last K, where K is from 1 to {}",
                            Aggregate::longest_window));
  }
  if (text.starts_with("max(") || text.starts_with("min(")) {
    throw Error(where, in_quotes(text) + " does not name one metric",
                fmt::format("write {}NAME)", text.substr(0, 4)));
  }
  return std::string(text);
}

std::string counter_name(const std::string& name, const SourcePosition& where) {
  std::string counter = metric_name(name, where);
  if (parse_aggregate(counter)) {
    throw Error(where, in_quotes(name) + " cannot count steps",
                "write " + in_quotes(underlying_metric(counter)));
  }
  return counter;
}

/// A later pattern replaces an earlier one, which is how a flag overrides the file.
void add_metric(std::vector<MetricSpec>& metrics, MetricSpec metric) {
  if (const std::optional<Aggregate> aggregate = parse_aggregate(metric.name)) {
    add_metric(metrics, {aggregate->metric, std::exchange(metric.pattern, {})});
  }
  const auto known = std::ranges::find(metrics, metric.name, &MetricSpec::name);
  if (known == metrics.end()) {
    metrics.push_back(std::move(metric));
  } else if (!metric.pattern.empty()) {
    *known = std::move(metric);
  }
}

std::vector<MetricSpec> read_metrics(const Node& node) {
  std::vector<MetricSpec> metrics;
  for (const Node& item : listed_metrics(node)) {
    if (!item.is_map()) {
      add_metric(metrics, {metric_name(text_of(item), item.where)});
      continue;
    }
    for (const Node& member : item.children) {
      if (!member.is_empty() && check_regex(text_of(member), member.where) != 1) {
        throw Error(member.where, "the pattern must have exactly one group",
                    "put ( ) around the number, and write any other group as (?: )");
      }
      add_metric(metrics, {metric_name(member.key, member.where), member.text});
    }
  }
  return metrics;
}

/// In the order in which they are written.
std::vector<Objective> read_objectives(const Node& step) {
  std::vector<Objective> objectives;
  for (const Node& member : step.children) {
    if (!is_among(member.key, {"maximize", "minimize"}) || setting(step, member.key) == nullptr) {
      continue;
    }
    for (const Node& item : listed_metrics(member)) {
      std::string name = metric_name(text_of(item), item.where);
      if (std::ranges::count(objectives, name, &Objective::metric) > 0) {
        throw Error(item.where, in_quotes(name) + " is an objective twice",
                    "name it once, under `maximize` or under `minimize`");
      }
      objectives.push_back({std::move(name), member.key == "maximize"});
    }
  }
  return objectives;
}

Progress read_progress(const Node& node) {
  if (!node.is_map()) {
    return {counter_name(text_of(node), node.where)};
  }
  check_keys(node, {"metric", "total"});
  const Node& metric = required_setting(node, "metric", "name the one that counts up");
  Progress progress{counter_name(text_of(metric), metric.where)};
  if (const Node* total = setting(node, "total")) {
    progress.total = template_of(*total);
    if (!progress.total->is_lone_placeholder() && !parse_number(progress.total->source)) {
      throw wrong_value(*total, "a number or one placeholder", "write 90, or {epochs}");
    }
  }
  return progress;
}

std::optional<Progress> implied_progress(const Step& step) {
  if (std::ranges::count(step.metrics, "progress", &MetricSpec::name) > 0) {
    return Progress{"progress"};
  }
  return step.prune && step.prune->step ? std::optional(Progress{*step.prune->step}) : std::nullopt;
}

}  // namespace

std::vector<Node> listed_metrics(const Node& node) {
  std::vector<Node> items;
  for (const Node& item : items_of(node)) {
    if (!items.empty() && !parse_aggregate(trim(items.back().text)) &&
        parse_aggregate(trim(items.back().text + ',' + item.text))) {
      items.back().text += ',' + item.text;
    } else {
      items.push_back(item);
    }
  }
  return items;
}

void add_required_metrics(Step& step) {
  for (const Expression& condition : step.search.require) {
    for (const std::string& name : condition.names()) {
      if (step.space.slot_of(name) &&
          std::ranges::count(step.metrics, name, &MetricSpec::name) == 0) {
        throw Error(condition.where(),
                    "`require` is about metrics, and " + in_quotes(name) + " is a parameter",
                    "leave points out with `exclude`, or list the name under `metrics`");
      }
      add_metric(step.metrics, {metric_name(name, condition.where())});
    }
  }
}

std::optional<Aggregate> best_of_objective(const std::optional<Objective>& objective) {
  if (!objective || parse_aggregate(objective->metric)) {
    return std::nullopt;
  }
  return Aggregate{objective->maximize ? Aggregate::Kind::max : Aggregate::Kind::min,
                   objective->metric};
}

void read_reporting(const Node& document, Step& step) {
  read_into(step.metrics, document, "metrics", read_metrics);
  for (const Objective& objective : read_objectives(document)) {
    add_metric(step.metrics, {objective.metric});
    if (step.objective) {
      step.further_objectives.push_back(objective);
    } else {
      step.objective = objective;
    }
  }
  if (const Node* prune = setting(document, "prune")) {
    step.prune = std::make_shared<const PruneRule>(read_prune_rule(*prune));
    if (!step.objective) {
      throw Error(prune->where, "pruning needs to know what is good",
                  "name a metric to maximize or minimize");
    }
    if (const std::optional<std::string>& counter = step.prune->step) {
      add_metric(step.metrics, {counter_name(*counter, prune->where)});
    }
  }
  const Node* progress = setting(document, "progress");
  step.progress = progress == nullptr ? implied_progress(step) : read_progress(*progress);
  if (step.progress) {
    add_metric(step.metrics, {step.progress->metric});
  }
}

}  // namespace sweepq
