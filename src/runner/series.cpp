#include "runner/series.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "base/json.h"

namespace sweepq {
namespace {

/// Half a unit of the last digit that it takes to write the number.
double rounding_error_of(double number) {
  const std::string text = fmt::to_string(number);
  const std::size_t end = std::min(text.find('e'), text.size());
  const std::size_t decimals = end - std::min(text.find('.'), end - 1) - 1;
  const int exponent = end < text.size() ? std::stoi(text.substr(end + 1)) : 0;
  // `1.00` and `0.500` have lost their zeros, and hardly any script prints under two decimals.
  const int coarsest = std::abs(number) < 10 ? -2 : 0;
  return 0.5 * std::pow(10, std::min(exponent - static_cast<int>(decimals), coarsest));
}

/// By their bits, since JSON has no NaN or infinity.
Json point_to_json(const SeriesPoint& point) {
  Json json = Json::array({std::bit_cast<std::uint64_t>(point.value)});
  if (point.step) {
    json.push_back(std::bit_cast<std::uint64_t>(*point.step));
  }
  return json;
}

SeriesPoint point_from_json(const Json& json) {
  const auto number = [&](std::size_t at) {
    return std::bit_cast<double>(json.at(at).get<std::uint64_t>());
  };
  return {json.size() > 1 ? std::optional(number(1)) : std::nullopt, number(0)};
}

}  // namespace

void to_json(Json& json, const Series& value) {
  json["counter"] = value.counter;
  json["ends_with_result"] = value.ends_with_result;
  json["dropped"] = value.dropped_;
  json["first"] = point_to_json(value.first_);
  json["extremes"] = Json::array();
  json["held"] = Json::array();
  for (const std::optional<Series::Numbered>& extreme : {value.highest_, value.lowest_}) {
    if (extreme) {
      json["extremes"].push_back(Json::array({extreme->index, point_to_json(extreme->point)}));
    }
  }
  for (const SeriesPoint& point : value.held_) {
    json["held"].push_back(point_to_json(point));
  }
}

void from_json(const Json& json, Series& value) {
  json.at("counter").get_to(value.counter);
  json.at("ends_with_result").get_to(value.ends_with_result);
  json.at("dropped").get_to(value.dropped_);
  value.first_ = point_from_json(json.at("first"));
  for (const Json& extreme : json.at("extremes")) {
    value.note_extreme({extreme.at(0).get<std::size_t>(), point_from_json(extreme.at(1))});
  }
  for (const Json& point : json.at("held")) {
    value.held_.push_back(point_from_json(point));
  }
}

void Series::drop(std::size_t count, ReportArchive* archive) {
  if (archive != nullptr) {
    archived_.push_back(archive->store(held().first(count)));
  }
  first_ = front();
  for (std::size_t place = 0; place < count; ++place) {
    note_extreme({dropped_ + place, held_[place]});
  }
  held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(count));
  dropped_ += count;
}

void Series::note_extreme(const Numbered& report) {
  if (!std::isfinite(report.point.value)) {
    return;
  }
  if (!highest_ || report.point.value > highest_->point.value) {
    highest_ = report;
  }
  if (!lowest_ || report.point.value < lowest_->point.value) {
    lowest_ = report;
  }
}

void Series::continue_with(const Series& later) {
  if (empty()) {
    *this = later;
    return;
  }
  // One that starts where we did counts its steps anew.
  if (const std::optional<double> start = later.front().step;
      start && counter == later.counter && front().step && *start > *front().step) {
    go_back_to(*start);
  }
  if (later.dropped_ > 0) {
    drop(held_.size());
    for (const std::optional<Numbered>& extreme : {later.highest_, later.lowest_}) {
      if (extreme) {
        note_extreme({dropped_ + extreme->index, extreme->point});
      }
    }
    dropped_ += later.dropped_;
  }
  ends_with_result = later.ends_with_result;
  held_.insert(held_.end(), later.held_.begin(), later.held_.end());
  shorten(usual_length);
}

void Series::go_back_to(double step) {
  // Of several reports in one epoch, some may be from before the checkpoint.
  const bool has_ties = std::ranges::adjacent_find(held_, {}, &SeriesPoint::step) != held_.end();
  while (held_.size() > 1 && (has_ties ? back().step > step : back().step >= step)) {
    held_.pop_back();
  }
}

std::optional<Peak> Series::peak(const Aggregate& aggregate) const {
  std::optional<Numbered> best = aggregate.kind == Aggregate::Kind::max ? highest_ : lowest_;
  for (std::size_t index = dropped_; index < size(); ++index) {
    if (aggregate.prefers(at(index).value, best ? best->point.value : NAN)) {
      best = {index, at(index)};
    }
  }
  if (!best) {
    return std::nullopt;
  }
  const auto [step, value] = best->point;
  return step && std::isfinite(*step) ? Peak{value, counter, *step}
                                      : Peak{value, "report", static_cast<double>(best->index + 1)};
}

std::vector<CurveSample> Series::curve(bool by_steps) const {
  const bool has_steps = by_steps && !empty() && back().step;
  std::vector<CurveSample> reports;
  const auto add = [&](std::size_t index, const SeriesPoint& point) {
    const auto number = static_cast<double>(index + 1);
    reports.push_back({has_steps ? point.step.value_or(NAN) : number, point.value});
  };
  if (dropped_ > 0) {
    add(0, first_);
  }
  for (std::size_t index = dropped_; index < size(); ++index) {
    add(index, at(index));
  }
  return sample_curve(reports);
}

double Series::mean_of_last(std::size_t count) const {
  const std::size_t end = size() - (ends_with_result ? 1 : 0);
  count = std::min(count, end - dropped_);
  long double sum = 0;  // So that the mean of equal values is that value.
  for (std::size_t index = end - count; index < end; ++index) {
    sum += at(index).value;
  }
  return static_cast<double>(sum / static_cast<long double>(count));
}

bool is_same_when_rounded(double one, double other) {
  if (!std::isfinite(one) || !std::isfinite(other)) {
    return std::isfinite(one) == std::isfinite(other);
  }
  constexpr double single_precision = 1e-6;
  return std::abs(one - other) <= std::max(rounding_error_of(one), rounding_error_of(other)) +
                                      (single_precision * std::abs(one));
}

}  // namespace sweepq
