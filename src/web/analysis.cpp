#include "web/analysis.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>

#include "base/json.h"
#include "base/text.h"
#include "results/importance.h"
#include "web/curves.h"
#include "web/dimension.h"

namespace sweepq::web {
namespace {

/// A point of the search space, and the metric's mean there.
struct Observation {
  /// The best, if there is one for each seed.
  const TrialResult* trial = nullptr;
  PointScore score;
};

struct Observations {
  std::string metric;
  bool maximize = true;
  std::vector<std::string> params;
  /// In the order in which they were asked for.
  std::vector<Observation> points;

  bool is_better(const Observation& one, const Observation& other) const {
    return one.score.beats(other.score, maximize);
  }
};

/// The objective says which way is better. Other metrics go by their names.
bool is_maximized(const std::string& metric, const Layout& layout, const Query& query) {
  if (const std::optional<std::string> goal = query.text("goal")) {
    if (goal != "maximize" && goal != "minimize") {
      throw Error({"goal"}, "unknown goal '" + *goal + "'", "give maximize or minimize");
    }
    return goal == "maximize";
  }
  if (layout.objective &&
      underlying_metric(layout.objective->metric) == underlying_metric(metric)) {
    return layout.objective->maximize;
  }
  const std::string name = to_lower(metric);
  return name.find("loss") == std::string::npos && name.find("err") == std::string::npos;
}

Observations observe(const TrialTable& table, const Query& query) {
  Observations found{.metric = table.choose_metric(query), .params = table.varying_params()};
  found.maximize = is_maximized(found.metric, table.layout(), query);
  const std::shared_ptr<const TrialList> trials = table.select(query);
  for (std::span rest(*trials); !rest.empty();) {
    const std::size_t seeds = count_trials_of_top(rest, 1, &TrialResult::point);
    if (const PointScore score = score_of(rest.first(seeds), found.metric);
        may_be_best(score.tier)) {
      found.points.push_back({rest.front(), score});
    }
    rest = rest.subspan(seeds);
  }
  std::ranges::sort(found.points, {},
                    [](const Observation& one) { return one.trial->row.position; });
  std::erase_if(found.params, [&](const std::string& name) { return table.is_seed(name); });
  return found;
}

std::vector<Dimension> dimensions_of(const Observations& found) {
  std::vector<Dimension> dimensions;
  for (const std::string& name : found.params) {
    std::vector<const Value*> values;
    for (const Observation& point : found.points) {
      values.push_back(find_value(point.trial->params, name));
    }
    dimensions.push_back(param_dimension(name, values));
  }
  return dimensions;
}

/// Best first. Of many, it keeps the very best and an even sample of the rest.
void keep_lines_to_draw(Observations& found) {
  constexpr std::size_t best = 100;
  constexpr std::size_t others = 500;
  std::vector<Observation>& points = found.points;
  std::ranges::stable_sort(points, std::bind_front(&Observations::is_better, &found));
  if (points.size() > best + others) {
    const std::size_t last_of_rest = points.size() - best - 1;
    for (std::size_t index = 0; index < others; ++index) {
      points[best + index] = points[best + (index * last_of_rest / (others - 1))];
    }
    points.resize(best + others);
  }
}

Json axis_as_json(const Dimension& dimension) {
  Json ticks = Json::array();
  for (const auto& [at, label] : dimension.ticks) {
    ticks.push_back({{"at", at}, {"label", label}});
  }
  return {{"name", dimension.name}, {"scale", scale_names.of(dimension.scale)}, {"ticks", ticks}};
}

Json heading_of(const Observations& found) {
  return {{"metric", found.metric}, {"maximize", found.maximize}, {"points", found.points.size()}};
}

}  // namespace

Json parallel_coordinates(const TrialTable& table, const Query& query) {
  Observations found = observe(table, query);
  Json answer = heading_of(found);
  keep_lines_to_draw(found);
  std::vector<Dimension> dimensions = dimensions_of(found);
  std::vector<std::optional<double>> values;
  for (const Observation& point : found.points) {
    values.emplace_back(point.score.mean);
  }
  // A log scale would give the room to the worst values of a metric that should be high.
  dimensions.push_back(numeric_dimension(found.metric, values, /*may_be_log=*/!found.maximize));

  Json axes = Json::array();
  std::ranges::transform(dimensions, std::back_inserter(axes), axis_as_json);
  Json lines = Json::array();
  for (const Observation& point : found.points) {
    Json places = Json::array();
    for (const Dimension& dimension : dimensions) {
      const std::optional<double>& place = dimension.places[lines.size()];
      places.push_back(place ? Json(std::round(*place * 1e4) / 1e4) : Json());
    }
    lines.push_back(
        {{"trial", point.trial->row.trial}, {"value", point.score.mean}, {"at", places}});
  }
  answer["has_seeds"] = table.has_seeds();
  answer["axes"] = std::move(axes);
  answer["lines"] = std::move(lines);
  return answer;
}

Json best_so_far(const TrialTable& table, const Query& query) {
  constexpr std::size_t most_points = 1000;
  const Observations found = observe(table, query);
  const std::size_t stride = 1 + (found.points.size() / (most_points + 1));
  CurvePoint last;
  std::vector<CurvePoint> sample;
  std::vector<CurvePoint> records;
  Tier first_tier = Tier::no_value;
  for (const Observation& point : found.points) {
    first_tier = std::min(first_tier, point.score.tier);
  }
  const Observation* holder = nullptr;
  for (const Observation& point : found.points) {
    last = {last.x + 1, point.score.mean};
    if (static_cast<std::size_t>(last.x) % stride == 0) {
      sample.push_back(last);
    }
    if (point.score.tier == first_tier && (holder == nullptr || found.is_better(point, *holder))) {
      records.push_back(last);
      holder = &point;
    }
  }
  if (!records.empty() && records.back().x < last.x) {
    records.push_back({last.x, records.back().y});
  }
  Json answer = heading_of(found);
  answer["trial"] = holder == nullptr ? Json() : Json(holder->trial->row.trial);
  answer["seeds"] = holder == nullptr ? 0 : holder->score.trials;
  answer["sample"] = curve_as_json(sample);
  answer["best"] = curve_as_json(thin_curve(records, most_points));
  return answer;
}

Json parameter_importance(const TrialTable& table, const Query& query) {
  const Observations found = observe(table, query);
  std::vector<std::string> names;
  std::vector<std::string> left_out;
  std::vector<Factor> factors;
  for (const Dimension& dimension : dimensions_of(found)) {
    // A label that nearly each trial has to itself would explain everything, and nothing.
    if (2 * dimension.categories > found.points.size()) {
      left_out.push_back(dimension.name);
      continue;
    }
    names.push_back(dimension.name);
    Factor& factor = factors.emplace_back(Factor{.is_categorical = dimension.categories > 0});
    for (const std::optional<double>& place : dimension.places) {
      factor.values.push_back(place.value_or(-1));
    }
  }
  std::vector<double> outcomes;
  for (const Observation& point : found.points) {
    outcomes.push_back(point.score.mean);
  }

  const std::optional<Importance> importance = estimate_importance(factors, outcomes);
  std::multimap<double, std::string, std::greater<>> by_effect;
  for (std::size_t index = 0; importance && index < names.size(); ++index) {
    by_effect.emplace(importance->effects[index], names[index]);
  }
  Json params = Json::array();
  for (const auto& [effect, name] : by_effect) {
    params.push_back({{"name", name}, {"importance", effect}});
  }
  Json answer = heading_of(found);
  answer["params"] = std::move(params);
  answer["fit"] = importance ? Json(importance->fit) : Json();
  answer["left_out"] = left_out;
  return answer;
}

}  // namespace sweepq::web
