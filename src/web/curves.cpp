#include "web/curves.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/json.h"
#include "results/row_json.h"
#include "runner/resumption.h"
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

/// Whether the counter serves at least half of the trials that have reported.
bool is_mostly_counted(std::span<const std::vector<std::span<const SeriesPoint>>> trials) {
  int lead = 0;
  for (const auto& attempts : trials) {
    if (!std::ranges::all_of(attempts, [](const auto& reports) { return reports.empty(); })) {
      lead += std::ranges::all_of(attempts, is_counted) ? 1 : -1;
    }
  }
  return lead >= 0;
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

/// A counter that falls within an attempt stays at the highest that it has been.
double step_of(const SeriesPoint& report, std::optional<double> last) {
  const double step = std::isfinite(report.step.value_or(0)) ? report.step.value_or(0) : 0;
  return std::max(step, last.value_or(step));
}

/// An attempt that goes back to a checkpoint replaces what was reported after that.
Curve join_attempts(std::span<const std::span<const SeriesPoint>> attempts, bool uses_counter) {
  Curve curve;
  double reports = 0;
  for (const std::span<const SeriesPoint> attempt : attempts) {
    if (!attempt.empty() && reports > 0) {
      const double start = uses_counter ? step_of(attempt.front(), {}) : reports + 1;
      curve.points.erase(std::ranges::lower_bound(curve.points, start, {}, &CurvePoint::x),
                         curve.points.end());
      curve.restarts.push_back(start);
    }
    std::optional<double> last;
    for (const SeriesPoint& report : attempt) {
      reports += 1;
      const double step = step_of(report, last);
      last = step;
      if (std::isfinite(report.value)) {
        curve.points.push_back({uses_counter ? step : reports, report.value});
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

double quantile_of(std::vector<double> values, double part) {
  const auto place = values.begin() + std::lround(part * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

/// The lowest and the highest value but for far outliers, as of a trial that has diverged. Null if
/// there are none. A very good value of the objective is no outlier.
Json usual_range(std::span<const std::vector<CurvePoint>> curves, const std::string& metric,
                 const Layout& layout) {
  constexpr double far = 10;
  std::vector<double> values;
  std::vector<double> starts;
  for (const std::vector<CurvePoint>& curve : curves) {
    std::ranges::transform(curve, std::back_inserter(values), &CurvePoint::y);
    if (!curve.empty()) {
      starts.push_back(curve.front().y);
    }
  }
  if (values.empty()) {
    return nullptr;
  }
  // Curves spend most of their time on a plateau, so where they start counts as usual too.
  const double start = quantile_of(starts, 0.5);
  const double low = std::min(quantile_of(values, 0.25), start);
  const double high = std::max(quantile_of(values, 0.75), start);
  const double reach = far * (high - low);
  const std::optional<Objective> objective = layout.objective_like(metric);
  const double least = objective && !objective->maximize ? -HUGE_VAL : low - reach;
  const double most = objective && objective->maximize ? HUGE_VAL : high + reach;
  if (reach == 0 ||
      std::erase_if(values, [&](double value) { return value < least || value > most; }) == 0) {
    return nullptr;
  }
  return {{"low", std::ranges::min(values)}, {"high", std::ranges::max(values)}};
}

}  // namespace

Json Curves::draw(std::span<const TrialResult* const> trials, const Layout& layout,
                  const std::string& name, const Query& query) {
  const std::string metric = underlying_metric(name);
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
  reports.reserve(trials.size());
  for (const TrialResult* trial : trials) {
    reports.push_back(read(trial->row, axes));
  }
  const bool uses_counter = axes.counter && is_mostly_counted(reports);
  if (axes.counter && !uses_counter && query.text("x")) {
    throw Error({"x"}, "'" + *counter + "' is not reported, or does not only go up",
                "give another, or `report` to count the values");
  }

  Json curves = Json::array();
  std::vector<std::vector<CurvePoint>> drawn;
  drawn.reserve(trials.size());
  for (const TrialResult* trial : trials) {
    const Curve curve = join_attempts(reports[curves.size()], uses_counter);
    drawn.push_back(thin_curve(in_window(curve.points, query), most_points));
    Json entry = curve_as_json(drawn.back());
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
          {"usual", usual_range(drawn, metric, layout)},
          {"curves", std::move(curves)}};
}

Curves::Reports Curves::read(const TrialRow& trial, const Axes& axes) {
  std::vector<MetricSpec> specs{axes.metric};
  if (axes.counter) {
    specs.push_back(*axes.counter);
  }
  std::string key;
  for (const MetricSpec& spec : specs) {
    key += spec.name + '\0' + spec.pattern + '\0';
  }

  Reports reports;
  for (int number = first_counted(trial); number <= trial.attempts; ++number) {
    const AttemptId attempt{trial.trial, number};
    const AttemptFolder folder(workspace_.attempt_dir(attempt));
    std::error_code absent;
    const fs::file_time_type claimed = fs::last_write_time(folder.claim_file(), absent);
    auto found = readings_.find({attempt, key});
    if (found == readings_.end() || found->second.claimed != claimed ||
        found->second.reader.unread_bytes() < 0) {
      // metrics.json has no series.
      MetricQuery query(specs, axes.counter ? axes.counter->name : "");
      query.length_of_asked = SIZE_MAX;
      MetricReader reader(folder, SummaryFile{}, std::move(query));
      found = readings_.insert_or_assign({attempt, key}, Reading{std::move(reader), claimed}).first;
    }
    Reading& reading = found->second;
    reading.reader.read(/*has_ended=*/number < trial.attempts || !is_pending(trial.state));
    reading.series = reading.reader.series(axes.metric.name);
    reports.push_back(reading.series.held());
  }
  return reports;
}

/// Finding it reads from every attempt, so that is done once.
int Curves::first_counted(const TrialRow& trial) {
  AttemptId last{trial.trial, std::max(trial.attempts, 1)};
  if (!resumes_earlier(workspace_, last)) {
    return last.number;
  }
  last.number -= trial.state == TrialState::running ? 1 : 0;
  std::error_code absent;
  const auto [known, is_new] = first_counted_.try_emplace(
      {last,
       fs::last_write_time(AttemptFolder(workspace_.attempt_dir(last)).claim_file(), absent)});
  if (is_new) {
    known->second = first_counted_attempt(workspace_, last);
  }
  return known->second;
}

/// One of the usual names, if the trial's first output has it.
std::optional<std::string> Curves::guess_counter(const TrialRow& trial,
                                                 const std::string& metric) const {
  constexpr std::size_t sample_bytes = 65536;
  const AttemptFolder folder(workspace_.attempt_dir({trial.trial, 1}));
  const std::string sample = read_if_exists(folder.metrics_file(), sample_bytes).value_or("") +
                             '\n' +
                             read_if_exists(folder.logged_file(), sample_bytes).value_or("") +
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
    points += reading.series.size() + cost_of_a_reader;
  }
  if (points > most_points) {
    readings_.clear();
    first_counted_.clear();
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
