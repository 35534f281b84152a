#include "web/curves.h"

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "controller/catalog.h"
#include "web/trial_table.h"

namespace sweepq::web {
namespace {

constexpr std::string_view by_report = "report";

MetricSpec spec_of(const std::string& name, const Layout& layout) {
  const auto found = std::ranges::find(layout.metric_specs, name, &MetricSpec::name);
  return found == layout.metric_specs.end() ? MetricSpec{name} : *found;
}

/// Whether the counter was reported, and only ever goes up within the attempt.
bool is_counted(std::span<const SeriesPoint> reports) {
  double last = -HUGE_VAL;
  for (const SeriesPoint& report : reports) {
    const double step = report.step.value_or(0);
    if (!std::isfinite(step) || step < std::exchange(last, step)) {
      return false;
    }
  }
  return reports.empty() || reports.back().step.has_value();
}

/// Several reports in one epoch are spread over it, since a line needs one value for each x.
void spread_ties(std::span<CurvePoint> points) {
  double step = 1;
  for (auto first = points.begin(); first != points.end();) {
    const double x = first->x;
    const auto end = std::find_if(first, points.end(), [x](const auto& one) { return one.x > x; });
    step = end == points.end() ? step : end->x - x;
    const auto count = static_cast<double>(end - first);
    for (int place = 0; first != end; ++first, ++place) {
      first->x += step * place / count;
    }
  }
}

struct Curve {
  std::vector<CurvePoint> points;
  /// Where each attempt but the first begins.
  std::vector<double> restarts;
  std::size_t not_finite = 0;
};

/// An attempt that goes back to a checkpoint replaces what was reported after that.
Curve join_attempts(std::span<const std::span<const SeriesPoint>> attempts, bool uses_counter) {
  Curve curve;
  double reports = 0;
  for (const std::span<const SeriesPoint> attempt : attempts) {
    if (!attempt.empty() && reports > 0) {
      const double start = uses_counter ? attempt.front().step.value_or(0) : reports + 1;
      curve.points.erase(std::ranges::lower_bound(curve.points, start, {}, &CurvePoint::x),
                         curve.points.end());
      curve.restarts.push_back(start);
    }
    for (const SeriesPoint& report : attempt) {
      reports += 1;
      if (std::isfinite(report.value)) {
        curve.points.push_back({uses_counter ? report.step.value_or(0) : reports, report.value});
      } else {
        ++curve.not_finite;
      }
    }
  }
  spread_ties(curve.points);
  return curve;
}

/// With one more point on either side, so that the line reaches the edges.
std::span<const CurvePoint> in_window(std::span<const CurvePoint> points, const Query& query) {
  const double from = query.number("from").value_or(-HUGE_VAL);
  const double to = std::max(query.number("to").value_or(HUGE_VAL), from);
  const auto first = std::ranges::lower_bound(points, from, {}, &CurvePoint::x);
  const auto end = std::ranges::upper_bound(points, to, {}, &CurvePoint::x);
  return {first == points.begin() ? first : first - 1, end == points.end() ? end : end + 1};
}

}  // namespace

Json Curves::draw(std::span<const TrialResult* const> trials, const Layout& layout,
                  const std::string& metric, const Query& query) {
  const std::size_t most_points = query.count("points", 4, 100'000).value_or(1000);
  std::optional<std::string> counter = query.text("x");
  if (!counter && !layout.counter.empty() && layout.counter != metric) {
    counter = layout.counter;
  } else if (!counter && !trials.empty()) {
    counter = guess_counter(trials.front()->row, metric);
  }
  Axes axes{spec_of(metric, layout)};
  if (counter && counter != by_report) {
    axes.counter = spec_of(*counter, layout);
  }

  const std::scoped_lock lock(mutex_);
  forget_if_large();
  std::vector<Reports> reports;
  bool uses_counter = axes.counter.has_value();
  for (const TrialResult* trial : trials) {
    reports.push_back(read(trial->row, axes));
    uses_counter = uses_counter && std::ranges::all_of(reports.back(), is_counted);
  }
  if (axes.counter && !uses_counter && query.text("x")) {
    throw Error({"x"}, "'" + *counter + "' is not reported, or does not only go up",
                "give another, or `report` to count the values");
  }

  Json curves = Json::array();
  for (const TrialResult* trial : trials) {
    const Curve curve = join_attempts(reports[curves.size()], uses_counter);
    Json entry = curve_as_json(thin_curve(in_window(curve.points, query), most_points));
    entry.update({{"trial", trial->row.trial},
                  {"state", trial->row.state},
                  {"params", params_as_json(trial->params)},
                  {"points", curve.points.size()},
                  {"not_finite", curve.not_finite},
                  {"restarts", curve.restarts}});
    curves.push_back(std::move(entry));
  }
  return {{"metric", metric},
          {"x", uses_counter ? std::string_view(*counter) : by_report},
          {"curves", std::move(curves)}};
}

Curves::Reports Curves::read(const TrialRow& trial, const Axes& axes) {
  std::vector<MetricSpec> specs{axes.metric};
  SeriesSpec series{axes.metric.name};
  if (axes.counter) {
    specs.push_back(*axes.counter);
    series.step = axes.counter->name;
  }
  std::string key;
  for (const MetricSpec& spec : specs) {
    key += spec.name + '\0' + spec.pattern + '\0';
  }

  Reports reports;
  for (int number = 1; number <= trial.attempts; ++number) {
    const AttemptId attempt{trial.trial, number};
    const AttemptFolder folder(workspace_.attempt_dir(attempt));
    std::error_code absent;
    const fs::file_time_type claimed = fs::last_write_time(folder.claim_file(), absent);
    auto found = readings_.find({attempt, key});
    if (found == readings_.end() || found->second.claimed != claimed ||
        found->second.reader.unread_bytes() < 0) {
      // metrics.json has no series, so the trial's folder is not needed.
      MetricReader reader(folder, "/dev/null", finders_for(specs), {}, series);
      found = readings_.insert_or_assign({attempt, key}, Reading{std::move(reader), claimed}).first;
    }
    Reading& reading = found->second;
    reading.reader.read(/*has_ended=*/number < trial.attempts || !is_pending(trial.state));
    const std::vector<SeriesPoint> added = reading.reader.take_series();
    reading.points.insert(reading.points.end(), added.begin(), added.end());
    reports.emplace_back(reading.points);
  }
  return reports;
}

/// One of the usual names, if the trial's first output has it.
std::optional<std::string> Curves::guess_counter(const TrialRow& trial,
                                                 const std::string& metric) const {
  constexpr std::size_t sample_bytes = 65536;
  const AttemptFolder folder(workspace_.attempt_dir({trial.trial, 1}));
  const std::string sample = read_if_exists(folder.metrics_file(), sample_bytes).value_or("") +
                             '\n' + read_if_exists(folder.log(), sample_bytes).value_or("");
  for (const char* name : {"global_step", "step", "iteration", "iter", "epoch"}) {
    bool is_found = false;
    MetricFinder(name, "").scan(sample, [&](std::string_view, double) { is_found = true; });
    if (is_found && name != metric) {
      return name;
    }
  }
  return std::nullopt;
}

void Curves::forget_if_large() {
  constexpr std::size_t most_points = 10'000'000;
  constexpr std::size_t cost_of_a_reader = 1000;
  std::size_t points = 0;
  for (const auto& [key, reading] : readings_) {
    points += reading.points.size() + cost_of_a_reader;
  }
  if (points > most_points) {
    readings_.clear();
  }
}

Json curve_as_json(std::span<const CurvePoint> points) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const auto& [x, y] : points) {
    xs.push_back(x);
    ys.push_back(y);
  }
  return {{"x", xs}, {"y", ys}};
}

}  // namespace sweepq::web
