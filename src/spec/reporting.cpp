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
  const auto items = items_of(node);
  for (std::size_t place = 0; place < items.size(); ++place) {
    const Node& item = items[place];
    if (!item.is_map()) {
      std::string name = text_of(item);
      // YAML splits `[mean(loss, 3)]` at its comma, and so does --metric.
      if (place + 1 < items.size() && !parse_aggregate(name) &&
          parse_aggregate(name + ',' + items[place + 1].text)) {
        name += ',' + items[++place].text;
      }
      add_metric(metrics, {metric_name(name, item.where)});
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

std::optional<Objective> read_objective(const Node& step) {
  const Node* maximize = setting(step, "maximize");
  const Node* minimize = setting(step, "minimize");
  if (maximize != nullptr && minimize != nullptr) {
    throw Error(minimize->where, "there is both a metric to maximize and one to minimize",
                "keep one, and list the other as a plain metric");
  }
  const Node* metric = maximize != nullptr ? maximize : minimize;
  if (metric == nullptr) {
    return std::nullopt;
  }
  return Objective{metric_name(text_of(*metric), metric->where), metric == maximize};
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

std::optional<Aggregate> best_of_objective(const std::optional<Objective>& objective) {
  if (!objective || parse_aggregate(objective->metric)) {
    return std::nullopt;
  }
  return Aggregate{objective->maximize ? Aggregate::Kind::max : Aggregate::Kind::min,
                   objective->metric};
}

void read_reporting(const Node& document, Step& step) {
  read_into(step.metrics, document, "metrics", read_metrics);
  step.objective = read_objective(document);
  if (step.objective) {
    add_metric(step.metrics, {step.objective->metric});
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
