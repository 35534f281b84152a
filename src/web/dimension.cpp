#include "web/dimension.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

namespace sweepq::web {
namespace {

constexpr std::size_t most_ticks = 12;

/// The distinct values if they are few, else some round ones between the ends.
std::vector<double> tick_values(const std::vector<double>& distinct, bool is_log) {
  if (distinct.size() <= most_ticks / 2) {
    return distinct;
  }
  const double low = is_log ? std::log10(distinct.front()) : distinct.front();
  const double high = is_log ? std::log10(distinct.back()) : distinct.back();
  const double rough = (high / 5) - (low / 5);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double multiple = rough > 3.5 * power ? 5 : 2;
  const double step = is_log ? std::ceil(rough) : power * multiple;
  std::vector<double> values{distinct.front(), distinct.back()};
  for (std::size_t count = 0; count < most_ticks; ++count) {
    const double at = (std::ceil(low / step) + static_cast<double>(count)) * step;
    if (at > low + (rough / 3) && at < high - (rough / 3)) {
      values.push_back(is_log ? std::pow(10, at) : at);
    }
  }
  return values;
}

Dimension category_dimension(std::string name, std::span<const Value* const> values) {
  std::map<std::string, double> places;
  for (const Value* value : values) {
    if (value != nullptr) {
      places.try_emplace(to_string(*value));
    }
  }
  Dimension dimension{
      .name = std::move(name), .scale = Dimension::Scale::category, .categories = places.size()};
  const std::size_t stride = 1 + (places.size() / (most_ticks + 1));
  for (std::size_t index = 0; auto& [label, place] : places) {
    place = (static_cast<double>(index) + 0.5) / static_cast<double>(places.size());
    if (index++ % stride == 0) {
      dimension.ticks.push_back({place, label});
    }
  }
  for (const Value* value : values) {
    dimension.places.push_back(value == nullptr ? std::nullopt
                                                : std::optional(places.at(to_string(*value))));
  }
  return dimension;
}

}  // namespace

Dimension numeric_dimension(std::string name, std::span<const std::optional<double>> numbers,
                            bool may_be_log) {
  std::vector<double> distinct;
  for (const std::optional<double>& number : numbers) {
    if (number) {
      distinct.push_back(*number);
    }
  }
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  if (distinct.empty()) {
    return {.name = std::move(name), .places = {numbers.begin(), numbers.end()}};
  }
  const double low = distinct.front();
  const double high = distinct.back();
  const double median = distinct[(distinct.size() - 1) / 2];
  const bool is_log = may_be_log && low > 0 && high >= 10 * low && median - low < (high - low) / 4;
  // Halved, so that the distance between any two is finite.
  const auto scaled = [is_log](double value) { return is_log ? std::log(value) : value / 2; };
  const double start = scaled(low);
  const double length = scaled(high) - start;
  const auto place_of = [&](double value) {
    return length > 0 ? (scaled(value) - start) / length : 0.5;
  };

  Dimension dimension{.name = std::move(name),
                      .scale = is_log ? Dimension::Scale::log : Dimension::Scale::linear};
  for (const std::optional<double>& number : numbers) {
    dimension.places.push_back(number ? std::optional(place_of(*number)) : std::nullopt);
  }
  for (const double value : tick_values(distinct, is_log)) {
    const bool is_whole = value == std::round(value) && std::abs(value) < 1e7;
    dimension.ticks.push_back(
        {place_of(value), is_whole ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value)});
  }
  return dimension;
}

Dimension param_dimension(std::string name, std::span<const Value* const> values) {
  std::vector<std::optional<double>> numbers;
  for (const Value* value : values) {
    numbers.push_back(value == nullptr ? std::nullopt : to_number(*value));
    if (value != nullptr && !numbers.back()) {
      return category_dimension(std::move(name), values);
    }
  }
  return numeric_dimension(std::move(name), numbers, /*may_be_log=*/true);
}

}  // namespace sweepq::web
