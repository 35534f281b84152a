#include "base/metrics.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Peak, value, counter, step)

namespace {

/// No metric has this name.
constexpr const char* key_of_peaks = "";
/// It stands among the peaks, none of which has this name.
constexpr const char* key_of_curve = "curve";

std::optional<Aggregate> parse_mean(std::string_view arguments) {
  const std::size_t comma = arguments.rfind(',');
  if (comma == std::string_view::npos) {
    return std::nullopt;
  }
  Aggregate mean{Aggregate::Kind::mean, std::string(trim(arguments.substr(0, comma)))};
  const std::string_view count = trim(arguments.substr(comma + 1));
  const bool is_number =
      std::from_chars(count.begin(), count.end(), mean.window).ptr == count.end();
  const bool is_in_range = mean.window >= 1 && mean.window <= Aggregate::longest_window;
  return is_number && is_in_range ? std::optional(mean) : std::nullopt;
}

std::size_t next_sampled(std::size_t number) {
  return std::max(number + 1, number * 3 / 2);
}

std::vector<CurveSample> curve_from(const Json& pairs) {
  std::vector<CurveSample> curve;
  for (const Json& pair : pairs) {
    curve.push_back({pair.at(0).get<double>(), pair.at(1).get<double>()});
  }
  return curve;
}

}  // namespace

std::string Aggregate::name() const {
  return kind == Kind::mean ? fmt::format("mean({}, {})", metric, window)
                            : fmt::format("{}({})", kind == Kind::max ? "max" : "min", metric);
}

bool Aggregate::prefers(double value, double other) const {
  return std::isfinite(value) &&
         (!std::isfinite(other) || (kind == Kind::max ? value > other : value < other));
}

std::optional<Aggregate> parse_aggregate(std::string_view name) {
  const std::size_t open = name.find('(');
  if (open == std::string_view::npos || !name.ends_with(')')) {
    return std::nullopt;
  }
  const std::string_view function = name.substr(0, open);
  const std::string_view arguments = trim(name.substr(open + 1, name.size() - open - 2));
  std::optional<Aggregate> found;
  if (function == "mean") {
    found = parse_mean(arguments);
  } else if (function == "max" || function == "min") {
    found = {function == "max" ? Aggregate::Kind::max : Aggregate::Kind::min,
             std::string(arguments)};
  }
  const auto names_one_metric = [](const std::string& metric) {
    return !metric.empty() && metric.find(',') == std::string::npos &&
           metric.find('(') <= metric.find(')') && !metric.starts_with("max(") &&
           !metric.starts_with("min(");
  };
  return found && names_one_metric(found->metric) ? found : std::nullopt;
}

std::string underlying_metric(std::string_view name) {
  const std::optional<Aggregate> aggregate = parse_aggregate(name);
  return aggregate ? aggregate->metric : std::string(name);
}

std::vector<CurveSample> sample_curve(const std::vector<CurveSample>& reports) {
  std::vector<CurveSample> usable;
  for (const CurveSample& report : reports) {
    if (std::isfinite(report.step) && std::isfinite(report.value) &&
        (usable.empty() || report.step > usable.back().step)) {
      usable.push_back(report);
    }
  }
  std::vector<CurveSample> kept;
  for (std::size_t count = 1; count < usable.size(); count = next_sampled(count)) {
    kept.push_back(usable[count - 1]);
  }
  if (!usable.empty()) {
    kept.push_back(usable.back());
  }
  return kept;
}

bool is_sampled(std::size_t number) {
  std::size_t sampled = 1;
  while (sampled < number) {
    sampled = next_sampled(sampled);
  }
  return sampled == number;
}

void Metrics::update(const Metrics& newer) {
  for (const auto& [name, value] : newer) {
    insert_or_assign(name, value);
  }
  peaks = newer.peaks;
  curve = newer.curve;
}

void Metrics::continue_with(const Metrics& later) {
  const auto earlier_peaks = peaks;
  update(later);
  for (const auto& [name, earlier] : earlier_peaks) {
    const auto peak = peaks.find(name);
    const std::optional<Aggregate> aggregate = parse_aggregate(name);
    if (peak == peaks.end() ||
        (aggregate && !aggregate->prefers(peak->second.value, earlier.value))) {
      peaks[name] = earlier;
      if (const auto shown = find(name); shown != end()) {
        shown->second = earlier.value;
      }
    }
  }
}

void to_json(Json& json, const Metrics& value) {
  json = Json::object();
  for (const auto& [name, number] : value) {
    json[name] = std::isfinite(number) ? Json(number) : Json(fmt::to_string(number));
  }
  for (const auto& [name, peak] : value.peaks) {
    json[key_of_peaks][name] = peak;
  }
  for (const CurveSample& sample : value.curve) {
    json[key_of_peaks][key_of_curve].push_back({sample.step, sample.value});
  }
}

void from_json(const Json& json, Metrics& value) {
  for (const auto& [name, member] : json.items()) {
    if (!member.is_object()) {
      value[name] =
          member.is_string() ? std::stod(member.get<std::string>()) : member.get<double>();
      continue;
    }
    for (const auto& [aggregate, peak] : member.items()) {
      if (aggregate == key_of_curve) {
        value.curve = curve_from(peak);
      } else {
        value.peaks[aggregate] = peak.get<Peak>();
      }
    }
  }
}

}  // namespace sweepq
