#include "results/ranking.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "results/selection.h"
#include "spec/criteria.h"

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

/// What a row is sorted by.
struct SortValue {
  Tier tier = Tier::complete;
  std::optional<Value> value;
};

/// Those without a value go last in either direction.
auto ordered_by(const SortKey& key) {
  return [&key](const SortValue& one, const SortValue& other) {
    if (key.is_best_first && one.tier != other.tier) {
      return one.tier < other.tier;
    }
    if (!one.value || !other.value) {
      return one.value.has_value() && !other.value.has_value();
    }
    return std::is_lt(key.descending ? compare_values(*other.value, *one.value)
                                     : compare_values(*one.value, *other.value));
  };
}

SortValue sort_value_of(const TrialResult& result, const SortKey& key) {
  return {result.tier, look_up(result, key.name)};
}

Contender contender_of(const TrialResult& result, std::string_view metric) {
  const auto found = result.row.metrics.find(metric);
  return {.state = result.row.state,
          .value = found == result.row.metrics.end() ? std::nullopt : std::optional(found->second),
          .lacks_a_seed = result.tier == Tier::incomplete,
          .is_feasible = result.feasible.value_or(true)};
}

/// By all of the objectives.
Contender contender_of(const TrialResult& result, const Layout& layout) {
  if (!layout.objective) {
    return {};
  }
  Contender trial = contender_of(result, layout.objective->metric);
  trial.further_losses = losses_of(layout.further_objectives, result.row.metrics);
  return trial;
}

void check_requirements(ResultSet& set) {
  const std::vector<Expression> conditions = requirements_of(set.layout);
  for (TrialResult& result : set.results) {
    if (!conditions.empty() && !result.feasible && is_success(result.row.state)) {
      result.feasible = is_feasible(excesses_of(conditions, result.row.metrics));
    }
  }
}

/// Its objectives' means, and whether they are of feasible trials.
void judge(ResultGroup& one, const TrialList& trials, const Layout& layout) {
  std::vector<Contender> contenders;
  for (const TrialResult* trial : trials) {
    contenders.push_back(contender_of(*trial, layout));
  }
  one.score = score_of(contenders);
  if (!layout.requirements.empty() && one.score.tier <= Tier::infeasible) {
    one.feasible = one.score.tier != Tier::infeasible;
  }
}

void put_front_first(std::vector<ResultGroup>& groups, bool maximize) {
  std::vector<PointScore> scores;
  std::ranges::transform(groups, std::back_inserter(scores), &ResultGroup::score);
  const std::vector<bool> is_on_front = find_front(scores, maximize);
  for (std::size_t place = 0; place < groups.size(); ++place) {
    groups[place].pareto = is_on_front[place];
  }
  std::ranges::stable_partition(groups, [](const ResultGroup& one) { return *one.pareto; });
}

/// For a trial or a group.
template <class Judged>
std::optional<Value> verdict_of(const Judged& judged, std::string_view name) {
  const std::optional<bool> verdict = name == "pareto" ? judged.pareto : judged.feasible;
  return verdict && is_among(name, {"pareto", "feasible"})
             ? std::optional(parse_value(*verdict ? "true" : "false"))
             : std::nullopt;
}

Params shared_values(const TrialResult& result, const std::vector<std::string>& by,
                     const Layout& layout) {
  Params values = result.params;
  std::erase_if(values, [&](const Param& param) {
    return by.empty() ? param.name == "seed" || is_among(param.name, layout.seed_names)
                      : !is_among(param.name, by);
  });
  return values;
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

void add_means(ResultGroup& one, const TrialList& trials) {
  const bool has_success = std::ranges::any_of(
      trials, [](const TrialResult* trial) { return trial->row.state == TrialState::succeeded; });
  std::map<std::string, std::vector<double>> samples;
  for (const TrialResult* trial : trials) {
    if (has_success ? trial->row.state == TrialState::succeeded : is_cut_off(trial->row.state)) {
      ++one.successes;
      for (const auto& [name, value] : trial->row.metrics) {
        samples[name].push_back(value);
      }
    }
  }
  for (const auto& [name, values] : samples) {
    one.metrics[name] = spread_of(values);
  }
}

}  // namespace

std::string title_of(const Layout& layout) {
  return layout.steps > 1 ? layout.experiment + ", step " + layout.step : layout.experiment;
}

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
  SortKey key{text};
  if (text.ends_with(":asc") || text.ends_with(":desc")) {
    key = {text.substr(0, text.rfind(':')), text.ends_with(":desc")};
  } else if (text.starts_with('-')) {
    key = {text.substr(1), true};
  } else {
    const std::optional<Objective> like = layout.objective_like(text);
    key.descending = like ? like->maximize : is_among(text, verdict_names(layout));
  }
  if (const std::optional<Aggregate> aggregate = parse_aggregate(key.name)) {
    key.name = aggregate->name();
  }
  key.is_best_first = std::ranges::any_of(layout.objectives(), [&key](const Objective& one) {
    return one.metric == key.name && one.maximize == key.descending;
  });
  return key;
}

std::vector<std::string> column_names(const ResultSet& set) {
  std::set<std::string> names{"trial", "state", "attempts", "exit_code", "seconds"};
  names.insert(set.layout.metrics.begin(), set.layout.metrics.end());
  std::ranges::copy(verdict_names(set.layout), std::inserter(names, names.end()));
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

std::vector<std::string> verdict_names(const Layout& layout) {
  std::vector<std::string> names;
  if (!layout.further_objectives.empty()) {
    names.emplace_back("pareto");
  }
  if (!layout.requirements.empty()) {
    names.emplace_back("feasible");
  }
  return names;
}

std::vector<Expression> requirements_of(const Layout& layout) {
  std::vector<Expression> conditions;
  for (const std::string& text : layout.requirements) {
    conditions.emplace_back(text, SourcePosition{"require"});
  }
  return conditions;
}

void require_known(const std::string& name, const std::vector<std::string>& known,
                   const char* flag) {
  place_of_name("metric or parameter", name, known, flag);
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
                                              : verdict_of(result, name);
}

void rank(ResultSet& set) {
  check_requirements(set);
  const Layout& layout = set.layout;
  std::vector<Contender> trials;
  trials.reserve(set.results.size());
  for (const TrialResult& result : set.results) {
    Contender trial = contender_of(result, layout);
    trial.point =
        layout.seed_names.empty() ? trials.size() : point_key(result.params, layout.seed_names);
    trials.push_back(std::move(trial));
  }
  std::vector<TrialResult> ranked;
  ranked.reserve(trials.size());
  for (const Rank& place :
       rank_contenders(trials, layout.objective && layout.objective->maximize)) {
    TrialResult& result = ranked.emplace_back(std::move(set.results[place.trial]));
    result.point = place.point;
    result.tier = layout.objective ? place.tier : Tier::complete;
    if (result.tier == Tier::infeasible) {
      result.feasible = false;
    }
    if (!layout.further_objectives.empty()) {
      result.pareto = result.pareto.value_or(place.is_on_front);
    }
  }
  if (!layout.further_objectives.empty()) {
    std::ranges::stable_partition(ranked, [](const TrialResult& one) { return *one.pareto; });
  }
  set.results = std::move(ranked);
}

PointScore score_of(std::span<const TrialResult* const> trials, std::string_view metric) {
  std::vector<Contender> contenders;
  contenders.reserve(trials.size());
  for (const TrialResult* trial : trials) {
    contenders.push_back(contender_of(*trial, metric));
  }
  return score_of(contenders);
}

bool keeps_points_together(const SortKey& key, const ResultSet& set) {
  return !is_among(key.name, set.layout.seed_names) &&
         std::ranges::any_of(set.results, [&](const TrialResult& result) {
           return find_value(result.params, key.name) != nullptr;
         });
}

void sort(std::vector<TrialResult>& results, const SortKey& key) {
  sort_by(
      results, [&](const TrialResult& result) { return sort_value_of(result, key); },
      ordered_by(key));
}

void sort(TrialList& results, const SortKey& key) {
  sort_by(
      results, [&](const TrialResult* result) { return sort_value_of(*result, key); },
      ordered_by(key));
}

std::vector<ResultGroup> group(const ResultSet& set, const std::vector<std::string>& by) {
  // In the order of the spec, on which the rounding of a mean and the place of a tie depend.
  TrialList in_order;
  for (const TrialResult& result : set.results) {
    in_order.push_back(&result);
  }
  std::ranges::stable_sort(in_order, {}, [](const TrialResult* one) { return one->row.position; });

  std::vector<ResultGroup> groups;
  std::vector<TrialList> members;
  std::map<std::uint64_t, std::size_t> places;
  for (const TrialResult* result : in_order) {
    Params values = shared_values(*result, by, set.layout);
    const auto [place, is_new] = places.emplace(point_key(values, {}), groups.size());
    if (is_new) {
      groups.push_back({std::move(values)});
      members.emplace_back();
    }
    groups[place->second].trials.push_back(result->row.trial);
    members[place->second].push_back(result);
  }
  const std::optional<Objective>& objective = set.layout.objective;
  for (std::size_t place = 0; place < groups.size(); ++place) {
    add_means(groups[place], members[place]);
    judge(groups[place], members[place], set.layout);
  }
  std::ranges::stable_sort(groups, [&](const ResultGroup& one, const ResultGroup& other) {
    return objective && one.score.beats(other.score, objective->maximize);
  });
  if (!set.layout.further_objectives.empty()) {
    put_front_first(groups, objective->maximize);
  }
  return groups;
}

void sort(std::vector<ResultGroup>& groups, const SortKey& key) {
  if (key.is_best_first && !groups.empty() && !groups.front().pareto.has_value()) {
    return;  // With one objective, they are in that order.
  }
  const auto value_of = [&](const ResultGroup& one) -> SortValue {
    if (const auto metric = one.metrics.find(key.name); metric != one.metrics.end()) {
      const double mean = metric->second.mean;
      return {one.score.tier, std::isfinite(mean) ? std::optional(as_value(mean)) : std::nullopt};
    }
    const Value* param = find_value(one.params, key.name);
    return {one.score.tier, param == nullptr ? verdict_of(one, key.name) : std::optional(*param)};
  };
  sort_by(groups, value_of, ordered_by(key));
}

}  // namespace sweepq
