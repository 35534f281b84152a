#include "results/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "base/text.h"

namespace sweepq {
namespace {

Value as_value(double number) {
  return {.text = fmt::to_string(number)};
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
    return std::is_lt(key.descending ? compare_values(*other, *one) : compare_values(*one, *other));
  };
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

std::weak_ordering compare_values(const Value& one, const Value& other) {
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
