#include "runner/metric_stream.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace sweepq {

MetricQuery::MetricQuery(std::span<const MetricSpec> metrics, std::string its_counter)
    : counter(std::move(its_counter)) {
  for (const MetricSpec& metric : metrics) {
    if (std::optional<Aggregate> aggregate = parse_aggregate(metric.name)) {
      aggregates.push_back(std::move(*aggregate));
    } else {
      finders.emplace_back(metric.name, metric.pattern);
    }
  }
  for (const Aggregate& aggregate : aggregates) {
    if (!find(aggregate.metric)) {
      finders.emplace_back(aggregate.metric, "");
    }
  }
}

std::optional<std::size_t> MetricQuery::find(std::string_view name) const {
  const auto found = std::ranges::find(finders, name, &MetricFinder::name);
  return found == finders.end() ? std::nullopt
                                : std::optional(static_cast<std::size_t>(found - finders.begin()));
}

std::optional<double> Position::step_for(Series& series) const {
  if (series.counter.empty() && *this) {
    series.counter = epoch ? "epoch" : "step";
  }
  return series.counter == std::string_view("epoch") ? epoch : step;
}

bool DuplicateFinder::is_duplicate(const Position& position, double value) {
  constexpr std::size_t furthest_behind = 32;
  if (!position) {
    return false;
  }
  for (const auto& seen : std::views::reverse(recent_)) {
    const Position& earlier = seen.position;
    if (earlier.epoch < position.epoch ||
        (earlier.epoch == position.epoch && earlier.step < position.step)) {
      break;
    }
    if (earlier == position &&
        (seen.value == value || (std::isnan(seen.value) && std::isnan(value)))) {
      return true;
    }
  }
  if (recent_.size() == 2 * furthest_behind) {
    recent_.erase(recent_.begin(), recent_.begin() + furthest_behind);
  }
  recent_.push_back({position, value});
  return false;
}

}  // namespace sweepq
