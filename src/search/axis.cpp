#include "search/axis.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <tuple>

#include "base/units.h"
#include "search/beta.h"
#include "search/draws.h"

namespace sweepq {
namespace {

/// The width of a normal distribution's axis, in deviations.
constexpr double normal_span = 8;

bool is_nearly(double a, double b) {
  constexpr double rounding = 1e-14;
  return std::abs(a - b) <= rounding * std::max(std::abs(a), std::abs(b));
}

/// Reading the history's numbers is most of what `tpe` does, so plain ones take a short cut. It is
/// exact, since both their digits and their power of ten fit a double.
double number_or_nan(const Value& value) {
  constexpr std::size_t most_characters = 15;
  const std::string& text = value.text;
  const bool is_negative = text.starts_with('-');
  const std::size_t start = is_negative ? 1 : 0;
  std::size_t at = start;
  std::int64_t digits = 0;
  std::int64_t scale = 1;
  const auto take_digit = [&] {
    const bool is_digit = at < most_characters && text[at] >= '0' && text[at] <= '9';
    if (is_digit) {
      digits = (digits * 10) + (text[at++] - '0');
    }
    return is_digit;
  };
  while (take_digit()) {
  }
  if (at > start && text[at] == '.') {
    for (++at; take_digit();) {
      scale *= 10;
    }
  }
  if (at == start || at != text.size()) {
    return to_number(value).value_or(std::numeric_limits<double>::quiet_NaN());
  }
  return static_cast<double>(is_negative ? -digits : digits) / static_cast<double>(scale);
}

double number_in(const Range& range, std::uint64_t index) {
  return parse_number(range.at(index)).value();
}

}  // namespace

// By Newton's method, which cannot overshoot from 0, since the curve bends away on both sides.
double normal_quantile(double share) {
  constexpr int most_rounds = 30;
  constexpr double close_enough = 1e-11;
  double z = 0;
  for (int round = 0; round < most_rounds; ++round) {
    const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
    const double change = (share - (std::erfc(-z / std::numbers::sqrt2) / 2)) / density;
    z += change;
    if (std::abs(change) < close_enough || std::abs(z) > normal_span / 2) {
      break;
    }
  }
  return z;
}

Axis::Axis(const Parameter& parameter) : range_(std::get_if<Range>(&parameter.domain)) {
  if (range_ != nullptr) {
    levels_ = range_->count;
  } else if (const auto* choices = std::get_if<Choices>(&parameter.domain)) {
    list_choices(*choices);
  } else if (const auto* cases = std::get_if<Cases>(&parameter.domain)) {
    list_cases(*cases);
  } else {
    lay_out(std::get<Distribution>(parameter.domain));
  }
}

Axis::Axis(const Table& rows) : is_ordered_(false), levels_(rows.size()) {}

void Axis::list_choices(const Choices& choices) {
  levels_ = choices.values.size();
  is_ordered_ = levels_ > 2 && std::ranges::all_of(choices.values, [](const Value& value) {
                  return to_number(value).has_value();
                });
  std::vector<std::tuple<double, std::string, std::size_t>> sorted;
  sorted.reserve(choices.values.size());
  for (const Value& value : choices.values) {
    sorted.emplace_back(to_number(value).value_or(0), encode_params({{"", value}}), sorted.size());
  }
  std::ranges::sort(sorted);
  const double total = std::accumulate(choices.weights.begin(), choices.weights.end(), 0.0);
  double sum = 0;
  for (const auto& [number, spelling, index] : sorted) {
    indices_.push_back(index);
    values_.push_back(choices.values[index]);
    if (!choices.weights.empty()) {
      sum += choices.weights[index];
      summed_weights_.push_back(sum / total);
    }
  }
}

void Axis::list_cases(const Cases& cases) {
  levels_ = cases.size();
  is_ordered_ = false;
  indices_.resize(cases.size());
  std::iota(indices_.begin(), indices_.end(), 0);
  std::ranges::sort(indices_, {}, [&cases](std::size_t index) { return cases[index].label; });
  for (const std::size_t index : indices_) {
    values_.push_back(parse_value(cases[index].label));
  }
}

void Axis::lay_out(const Distribution& distribution) {
  using Kind = Distribution::Kind;
  distribution_ = &distribution;
  is_logarithmic_ = distribution.kind == Kind::log_uniform || distribution.kind == Kind::log_normal;
  is_normal_ = distribution.kind == Kind::normal || distribution.kind == Kind::log_normal;
  is_beta_ = distribution.kind == Kind::beta;
  if (is_normal_) {
    span_ = normal_span * distribution.b;
    origin_ = distribution.a - (span_ / 2);
  } else if (!is_beta_) {
    origin_ = is_logarithmic_ ? std::log(distribution.a) : distribution.a;
    span_ = (is_logarithmic_ ? std::log(distribution.b) : distribution.b) - origin_;
  }
  q_ = distribution.q ? to_double(*distribution.q) : 0;
  most_ = std::numeric_limits<double>::max();
  least_ = is_logarithmic_ ? std::max(q_, std::numeric_limits<double>::denorm_min()) : -most_;
  if (const auto& multiples = distribution.multiples) {
    least_ = number_in(*multiples, 0);
    most_ = number_in(*multiples, multiples->count - 1);
  } else if (is_beta_) {
    least_ = 0;
    most_ = 1;
  } else if (is_logarithmic_ && !distribution.clips) {
    least_ = 0;
  } else if (!is_normal_) {
    least_ = distribution.a;
    most_ = distribution.b;
  }
}

std::uint64_t Axis::index_at(double coordinate) const {
  return indices_.empty() ? level_at(coordinate) : indices_[level_at(coordinate)];
}

Value Axis::value_at(double coordinate) const {
  if (distribution_ != nullptr) {
    return {.text = spell_draw(*distribution_, number_at(coordinate))};
  }
  if (range_ != nullptr) {
    return {.text = range_->at(level_at(coordinate))};
  }
  return values_[level_at(coordinate)];
}

double Axis::coordinate_of(const Value& value) const {
  if (!values_.empty()) {
    const auto found = std::ranges::find(values_, value);
    return found == values_.end() ? nowhere : middle_of(found - values_.begin());
  }
  const double number = number_or_nan(value);
  if (std::isnan(number)) {
    return nowhere;
  }
  return range_ != nullptr ? coordinate_in_range(number) : coordinate_in_distribution(number);
}

double Axis::snap(double coordinate) const {
  coordinate = std::clamp(coordinate, 0.0, 1.0);
  if (levels_ > 0) {
    return middle_of(level_at(coordinate));
  }
  if (is_continuous()) {
    return coordinate;
  }
  return place_of(std::clamp(std::round(number_at(coordinate) / q_) * q_, least_, most_));
}

double Axis::spacing_at(double coordinate) const {
  if (levels_ > 0) {
    return 1 / static_cast<double>(levels_);
  }
  if (is_continuous()) {
    return 0;
  }
  if (is_beta_) {
    const double number = number_at(coordinate);
    return place_of(number + (q_ / 2)) - place_of(number - (q_ / 2));
  }
  return (is_logarithmic_ ? std::log1p(q_ / number_at(coordinate)) : q_) / span_;
}

double Axis::quantile(double share) const {
  if (!summed_weights_.empty()) {
    const auto level = std::upper_bound(summed_weights_.begin(), summed_weights_.end() - 1, share);
    return middle_of(level - summed_weights_.begin());
  }
  return snap(is_normal_ ? 0.5 + (normal_quantile(share) / normal_span) : share);
}

double Axis::density_at(double coordinate) const {
  if (is_normal_) {
    const double z = (coordinate - 0.5) * normal_span;
    return normal_span * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  }
  if (summed_weights_.empty()) {
    return 1;
  }
  constexpr double least_weight = 1e-12;  // A tiny one is lost in the sums.
  const std::uint64_t level = level_at(coordinate);
  const double weight = summed_weights_[level] - (level == 0 ? 0 : summed_weights_[level - 1]);
  return std::max(weight, least_weight) * static_cast<double>(levels_);
}

double Axis::log_density_slope_at(double coordinate) const {
  return is_normal_ ? (0.5 - coordinate) * normal_span * normal_span : 0;
}

std::uint64_t Axis::level_at(double coordinate) const {
  const double scaled = std::clamp(coordinate, 0.0, 1.0) * static_cast<double>(levels_);
  return std::min(static_cast<std::uint64_t>(scaled), levels_ - 1);
}

double Axis::middle_of(std::uint64_t level) const {
  return (static_cast<double>(level) + 0.5) / static_cast<double>(levels_);
}

double Axis::coordinate_in_range(double number) const {
  const double units = number * std::pow(10, range_->first.places);
  const auto first = static_cast<double>(range_->first.units);
  const double level = std::round((units - first) / static_cast<double>(range_->step));
  if (level < 0 || level > static_cast<double>(levels_ - 1)) {
    return nowhere;
  }
  const std::uint64_t index = std::min(static_cast<std::uint64_t>(level), levels_ - 1);
  const std::int64_t exact =
      range_->first.units + (static_cast<std::int64_t>(index) * range_->step);
  return is_nearly(units, static_cast<double>(exact)) ? middle_of(index) : nowhere;
}

double Axis::coordinate_in_distribution(double number) const {
  if (number < least_ || number > most_ ||
      (q_ > 0 && !is_nearly(number, std::round(number / q_) * q_))) {
    return nowhere;
  }
  return place_of(number);
}

double Axis::number_at(double coordinate) const {
  if (is_beta_) {
    return beta_quantile(distribution_->a, distribution_->b, coordinate);
  }
  const double scaled = std::fma(std::clamp(coordinate, 0.0, 1.0), span_, origin_);
  return is_logarithmic_ ? std::exp(scaled) : scaled;
}

/// A normal distribution's rare values from beyond its axis are put at the ends.
double Axis::place_of(double number) const {
  if (is_beta_) {
    return beta_share(distribution_->a, distribution_->b, number);
  }
  const double place = ((is_logarithmic_ ? std::log(number) : number) - origin_) / span_;
  return place > 0 ? std::min(place, 1.0) : 0;
}

}  // namespace sweepq
