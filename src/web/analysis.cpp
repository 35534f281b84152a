#include "web/analysis.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <map>
#include <numeric>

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
  TrialList seeds;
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
  if (const std::optional<Objective> objective = layout.objective_like(metric)) {
    return objective->maximize;
  }
  const std::string name = to_lower(metric);
  return name.find("loss") == std::string::npos && name.find("err") == std::string::npos;
}

Observations observe(const TrialTable& table, const Query& query) {
  Observations found{.metric = table.choose_metric(query), .params = table.varying_params()};
  found.maximize = is_maximized(found.metric, table.layout(), query);
  const std::shared_ptr<const TrialList> trials = table.select(query);
  for (std::span rest(*trials); !rest.empty();) {
    const auto seeds = rest.first(count_trials_of_top(rest, 1, &TrialResult::point));
    if (const PointScore score = score_of(seeds, found.metric); score.tier <= Tier::infeasible) {
      found.points.push_back({rest.front(), score, {seeds.begin(), seeds.end()}});
    }
    rest = rest.subspan(seeds.size());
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

/// The points' values against `places`, in whose order they are, and the best so far up to `end`.
Json records_of(const Observations& found, std::span<const double> places, double end) {
  constexpr std::size_t most_points = 1000;
  const std::size_t stride = 1 + (found.points.size() / (most_points + 1));
  std::vector<CurvePoint> sample;
  std::vector<CurvePoint> records;
  Tier first_tier = Tier::pruned;
  for (const Observation& point : found.points) {
    first_tier = std::min(first_tier, point.score.tier);
  }
  const Observation* holder = nullptr;
  for (std::size_t index = 0; index < found.points.size(); ++index) {
    const Observation& point = found.points[index];
    const CurvePoint here{places[index], point.score.mean};
    if ((index + 1) % stride == 0) {
      sample.push_back(here);
    }
    if (point.score.tier == first_tier && (holder == nullptr || found.is_better(point, *holder))) {
      records.push_back(here);
      holder = &point;
    }
  }
  if (!records.empty() && records.back().x < end) {
    records.push_back({end, records.back().y});
  }
  Json answer = heading_of(found);
  answer["trial"] = holder == nullptr ? Json() : Json(holder->trial->row.trial);
  answer["seeds"] = holder == nullptr ? 0 : holder->score.trials;
  answer["sample"] = curve_as_json(sample);
  answer["best"] = curve_as_json(thin_curve(records, most_points));
  return answer;
}

/// Those with all objectives. Of many, it keeps an even sample of the front, and one of the rest.
std::vector<Observation> points_to_scatter(const TrialTable& table, const Query& query) {
  constexpr std::size_t most_of_each = 1000;
  std::vector<Observation> front;
  std::vector<Observation> rest;
  for (const Observation& point : observe(table, query).points) {
    if (point.trial->tier <= Tier::infeasible) {
      (point.trial->pareto == true ? front : rest).push_back(point);
    }
  }
  std::vector<Observation> kept;
  for (const std::vector<Observation>* points : {&rest, &front}) {
    for (std::size_t i = 0; i < points->size(); i += 1 + (points->size() / (most_of_each + 1))) {
      kept.push_back((*points)[i]);
    }
  }
  return kept;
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
  const Observations found = observe(table, query);
  std::vector<double> counts(found.points.size());
  std::iota(counts.begin(), counts.end(), 1);
  return records_of(found, counts, static_cast<double>(counts.size()));
}

Json best_by_cost(const TrialTable& table, const Query& query, const Spending& spending) {
  Observations found = observe(table, query);
  const auto hours_until = [&spending](const Observation& point) {
    double hours = 0;
    for (const TrialResult* seed : point.seeds) {
      hours = std::max(hours, spending.hours_until_end_of(seed->row.trial));
    }
    return hours;
  };
  std::ranges::stable_sort(found.points, {}, hours_until);
  std::vector<double> hours;
  std::ranges::transform(found.points, std::back_inserter(hours), hours_until);
  Json answer = records_of(found, hours, spending.hours());
  answer["unit"] = spending.counts_gpus() ? "GPU hours" : "trial hours";
  answer["spent"] = spending.hours();
  return answer;
}

Json objective_space(const TrialTable& table, const Query& query) {
  const std::vector<Observation> points = points_to_scatter(table, query);
  Json dots = Json::array();
  for (const Observation& point : points) {
    dots.push_back({{"trial", point.trial->row.trial},
                    {"pareto", point.trial->pareto.value_or(false)},
                    {"feasible", point.trial->feasible.value_or(true)}});
  }
  Json axes = Json::array();
  for (const auto& [metric, maximize] : table.layout().objectives()) {
    std::vector<std::optional<double>> values;
    for (const Observation& point : points) {
      values.emplace_back(score_of(point.seeds, metric).mean);
    }
    const Dimension dimension = numeric_dimension(metric, values, /*may_be_log=*/!maximize);
    axes.emplace_back(axis_as_json(dimension))["maximize"] = maximize;
    for (std::size_t i = 0; i < points.size(); ++i) {
      dots[i]["values"].push_back(values[i]);
      dots[i]["at"].push_back(std::round(dimension.places[i].value_or(0) * 1e4) / 1e4);
    }
  }
  return {{"has_seeds", table.has_seeds()}, {"axes", std::move(axes)}, {"dots", std::move(dots)}};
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
