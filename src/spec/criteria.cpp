#include "spec/criteria.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "spec/fields.h"

namespace sweepq {
namespace {

using NamedValues = std::map<std::string, Value, std::less<>>;

Expression::Lookup lookup_in(const NamedValues& values) {
  return [&values](std::string_view name) {
    const auto found = values.find(name);
    return found == values.end() ? nullptr : &found->second;
  };
}

/// Puts backticks around the names that an expression would take apart.
std::string quote_metric_names(const std::string& condition) {
  static const RE2 quoted_or_name(
      R"re(`[^`]*`|'[^']*'|"[^"]*"|\b((?:max|min)\([^(),]+\)|mean\([^()]+\)|)re"
      R"re([A-Za-z_]\w*(?:[-/.@:]\w+)+))re");
  std::string quoted;
  const char* copied = condition.data();
  re2::StringPiece rest(condition);
  for (re2::StringPiece name; RE2::FindAndConsume(&rest, quoted_or_name, &name);) {
    if (!name.empty()) {
      const std::string text(name.data(), name.size());
      const std::optional<Aggregate> aggregate = parse_aggregate(text);
      quoted.append(copied, name.data()).append('`' + (aggregate ? aggregate->name() : text) + '`');
      copied = name.data() + name.size();
    }
  }
  return quoted.append(copied, condition.data() + condition.size());
}

}  // namespace

Expression read_requirement(const Node& node) {
  Expression condition(quote_metric_names(text_of(node)), node.where);
  if (condition.names().empty()) {
    throw Error(node.where, in_quotes(node.text) + " names no metric",
                "write a condition such as `latency_ms < 5`");
  }
  // This throws now for what no number could meet, such as `latency_ms < 'low'`.
  NamedValues examples;
  for (const std::string& name : condition.names()) {
    examples.emplace(name, parse_value(fmt::to_string(std::log(2 + examples.size()))));
  }
  condition.holds(lookup_in(examples));
  return condition;
}

std::vector<std::string> criteria_of(const Step& step) {
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (!is_among(name, names)) {
      names.push_back(name);
    }
  };
  if (step.objective) {
    add(step.objective->metric);
  }
  std::ranges::for_each(step.further_objectives, add, &Objective::metric);
  for (const Expression& condition : step.search.require) {
    std::ranges::for_each(condition.names(), add);
  }
  return names;
}

std::vector<double> losses_of(std::span<const Objective> objectives, const Metrics& metrics) {
  std::vector<double> losses;
  for (const auto& [name, maximize] : objectives) {
    const auto found = metrics.find(name);
    const double value = found == metrics.end() ? NAN : found->second;
    losses.push_back(maximize ? -value : value);
  }
  return losses;
}

std::vector<double> excesses_of(std::span<const Expression> conditions, const Metrics& metrics) {
  std::vector<double> all;
  for (const Expression& condition : conditions) {
    NamedValues values;
    for (const std::string& name : condition.names()) {
      if (const auto found = metrics.find(name);
          found != metrics.end() && std::isfinite(found->second)) {
        values.emplace(name, Value{.text = fmt::to_string(found->second)});
      }
    }
    for (const double excess : condition.excesses(lookup_in(values))) {
      all.push_back(values.size() == condition.names().size() ? excess : NAN);
    }
  }
  return all;
}

bool is_feasible(std::span<const double> excesses) {
  return std::ranges::all_of(excesses, [](double excess) { return excess <= 0; });
}

}  // namespace sweepq
