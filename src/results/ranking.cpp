#include "results/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/expression.h"

namespace sweepq {
namespace {

Value as_value(double number) {
  return {.text = fmt::to_string(number)};
}

/// Numbers by value, so that `1e-3` is `0.001`; then text.
std::weak_ordering compare(const Value& one, const Value& other) {
  const std::optional<double> x = to_number(one);
  const std::optional<double> y = to_number(other);
  if (x && y) {
    return std::weak_order(*x + 0.0, *y + 0.0);
  }
  if (x || y) {
    return x ? std::weak_ordering::less : std::weak_ordering::greater;
  }
  return one.kind == Value::Kind::boolean ? to_lower(one.text) <=> to_lower(other.text)
                                          : to_string(one) <=> to_string(other);
}

/// A stable sort that works out each key once.
template <class Item, class KeyOf, class Less>
void sort_by(std::vector<Item>& items, KeyOf key_of, Less less) {
  std::vector<std::pair<decltype(key_of(items.front())), std::size_t>> order;
  order.reserve(items.size());
  for (const Item& item : items) {
    order.emplace_back(key_of(item), order.size());
  }
  std::ranges::stable_sort(order, less,
                           [](const auto& entry) -> const auto& { return entry.first; });
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const auto& [key, index] : order) {
    sorted.push_back(std::move(items[index]));
  }
  items = std::move(sorted);
}

/// Those without a value go last in either direction.
auto ordered_by(const SortKey& key) {
  return [&key](const std::optional<Value>& one, const std::optional<Value>& other) {
    if (!one || !other) {
      return one.has_value() && !other.has_value();
    }
    return std::is_lt(key.descending ? compare(*other, *one) : compare(*one, *other));
  };
}

bool satisfies(const Value& value, std::string_view relation, std::string_view operand) {
  if (relation == "=" || relation == "==" || relation == "!=") {
    const auto is_equal = [&](std::string_view choice) {
      return std::is_eq(compare(value, {.text = std::string(trim(choice))}));
    };
    return (is_equal(operand) || std::ranges::any_of(split(operand, ','), is_equal)) !=
           (relation == "!=");
  }
  if (!to_number(value)) {
    return false;
  }
  const std::weak_ordering order = compare(value, {.text = std::string(operand)});
  return std::is_eq(order) ? relation.ends_with('=')
                           : std::is_lt(order) == relation.starts_with('<');
}

struct Comparison {
  std::string name;
  std::string relation;
  std::string operand;
};

/// The short form of a condition, which needs no quotes round text and takes names like `val/loss`.
std::optional<Comparison> parse_comparison(const std::string& text,
                                           const std::vector<std::string>& names) {
  static const RE2 with_one_equals(R"(\s*([^\s<>=!]+)\s*(=)\s*([^=].*?)\s*)");
  static const RE2 with_one_word(R"(\s*([^\s<>=!]+)\s*(==|!=|<=|>=|<|>)\s*([\w.,+-]+)\s*)");
  Comparison found;
  if (RE2::FullMatch(text, with_one_equals, &found.name, &found.relation, &found.operand)) {
    return found;
  }
  if (!RE2::FullMatch(text, with_one_word, &found.name, &found.relation, &found.operand) ||
      std::ranges::count(names, found.name) == 0 || std::ranges::count(names, found.operand) > 0) {
    return std::nullopt;
  }
  const bool is_equality = found.relation == "==" || found.relation == "!=";
  return is_equality || parse_number(found.operand) ? std::optional(found) : std::nullopt;
}

Params point_of(const TrialResult& result, const std::vector<std::string>& by) {
  Params point = result.params;
  std::erase_if(point, [&](const Param& param) {
    return by.empty() ? param.name == "seed" : std::ranges::find(by, param.name) == by.end();
  });
  return point;
}

/// The same for the same values in any order.
std::string key_of(Params point) {
  std::ranges::sort(point, {}, &Param::name);
  return encode_params(point);
}

Spread spread_of(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  Spread spread{std::reduce(values.begin(), values.end()) / count};
  if (values.size() > 1) {
    double squares = 0;
    for (const double value : values) {
      squares += (value - spread.mean) * (value - spread.mean);
    }
    spread.deviation = std::sqrt(squares / (count - 1));
  }
  return spread;
}

}  // namespace

SortKey parse_sort_key(const std::string& text, const Layout& layout) {
  if (text.ends_with(":asc") || text.ends_with(":desc")) {
    return {text.substr(0, text.rfind(':')), text.ends_with(":desc")};
  }
  if (text.starts_with('-')) {
    return {text.substr(1), true};
  }
  return {text, layout.objective && layout.objective->metric == text && layout.objective->maximize};
}

std::vector<std::string> column_names(const ResultSet& set) {
  std::set<std::string> names{"trial", "state", "attempts", "exit_code", "seconds"};
  names.insert(set.layout.metrics.begin(), set.layout.metrics.end());
  for (const TrialResult& result : set.results) {
    for (const Param& param : result.params) {
      names.insert(param.name);
    }
    for (const auto& [name, value] : result.row.metrics) {
      names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

void require_known(const std::string& name, const std::vector<std::string>& known,
                   const char* flag) {
  if (std::ranges::find(known, name) == known.end()) {
    throw Error({flag}, fmt::format("no metric or parameter is called '{}'", name),
                suggest(name, known));
  }
}

std::optional<Value> look_up(const TrialResult& result, std::string_view name) {
  const TrialRow& row = result.row;
  if (const auto metric = row.metrics.find(name); metric != row.metrics.end()) {
    return std::isfinite(metric->second) ? std::optional(as_value(metric->second)) : std::nullopt;
  }
  if (const Value* param = find_value(result.params, name)) {
    return *param;
  }
  if (name == "trial") {
    return Value{.text = to_string(row.trial)};
  }
  if (name == "state") {
    return Value{.text = std::string(trial_state_names.of(row.state))};
  }
  if (name == "attempts") {
    return as_value(row.attempts);
  }
  if (name == "seconds") {
    return as_value(row.seconds);
  }
  return name == "exit_code" && row.exit_code ? std::optional(as_value(*row.exit_code))
                                              : std::nullopt;
}

TrialTest parse_condition(const std::string& condition, const std::vector<std::string>& known_names,
                          const char* flag) {
  if (std::optional<Comparison> found = parse_comparison(condition, known_names)) {
    require_known(found->name, known_names, flag);
    return [simple = std::move(*found)](const TrialResult& result) {
      const std::optional<Value> value = look_up(result, simple.name);
      return value && satisfies(*value, simple.relation, simple.operand);
    };
  }
  const Expression expression(condition, {flag});
  for (const std::string& used : expression.names()) {
    require_known(used, known_names, flag);
  }
  return [expression](const TrialResult& result) {
    std::map<std::string_view, std::optional<Value>> values;
    return expression.holds([&](std::string_view wanted) -> const Value* {
      const std::optional<Value>& value = values[wanted] = look_up(result, wanted);
      return value ? &*value : nullptr;
    });
  };
}

void filter(ResultSet& set, const std::string& condition,
            const std::vector<std::string>& known_names) {
  std::erase_if(set.results, std::not_fn(parse_condition(condition, known_names, "--where")));
}

void rank(ResultSet& set) {
  if (!set.layout.objective) {
    return;
  }
  const Objective& objective = *set.layout.objective;
  // Lower is better, and what is not finite is worst.
  const auto cost_of = [&](double value) {
    const double cost = objective.maximize ? -value : value;
    return std::isfinite(value) ? cost : HUGE_VAL;
  };
  std::map<std::string, std::pair<double, std::size_t>> points;
  if (set.layout.has_seeds) {
    for (const ResultGroup& point : group(set, {})) {
      const auto spread = point.metrics.find(objective.metric);
      const double cost = spread == point.metrics.end() ? HUGE_VAL : cost_of(spread->second.mean);
      points.emplace(key_of(point.params), std::pair(cost, points.size()));
    }
  }
  const auto standing_of = [&](const TrialResult& result) {
    const auto metric = result.row.metrics.find(objective.metric);
    const double cost = metric == result.row.metrics.end() ? HUGE_VAL : cost_of(metric->second);
    const auto point =
        points.empty() ? std::pair<double, std::size_t>() : points.at(key_of(point_of(result, {})));
    return std::tuple(point, cost == HUGE_VAL, !is_success(result.row.state), cost);
  };
  sort_by(set.results, standing_of, std::less());
}

void sort(std::vector<TrialResult>& results, const SortKey& key) {
  sort_by(
      results, [&](const TrialResult& result) { return look_up(result, key.name); },
      ordered_by(key));
}

void sort(std::vector<const TrialResult*>& results, const SortKey& key) {
  sort_by(
      results, [&](const TrialResult* result) { return look_up(*result, key.name); },
      ordered_by(key));
}

std::vector<ResultGroup> group(const ResultSet& set, const std::vector<std::string>& by) {
  std::vector<ResultGroup> groups;
  std::vector<std::map<std::string, std::vector<double>>> samples;
  std::map<std::string, std::size_t> places;
  for (const TrialResult& result : set.results) {
    Params point = point_of(result, by);
    const auto [place, is_new] = places.emplace(key_of(point), groups.size());
    if (is_new) {
      groups.push_back({std::move(point)});
      samples.emplace_back();
    }
    groups[place->second].trials.push_back(result.row.trial);
    if (is_success(result.row.state)) {
      ++groups[place->second].successes;
      for (const auto& [name, value] : result.row.metrics) {
        samples[place->second][name].push_back(value);
      }
    }
  }
  for (std::size_t place = 0; place < groups.size(); ++place) {
    for (const auto& [name, values] : samples[place]) {
      groups[place].metrics[name] = spread_of(values);
    }
  }
  return groups;
}

void sort(std::vector<ResultGroup>& groups, const SortKey& key) {
  const auto value_of = [&](const ResultGroup& one) -> std::optional<Value> {
    if (const auto metric = one.metrics.find(key.name); metric != one.metrics.end()) {
      const double mean = metric->second.mean;
      return std::isfinite(mean) ? std::optional(as_value(mean)) : std::nullopt;
    }
    const Value* param = find_value(one.params, key.name);
    return param == nullptr ? std::nullopt : std::optional(*param);
  };
  sort_by(groups, value_of, ordered_by(key));
}

}  // namespace sweepq
