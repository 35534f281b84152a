#include "runner/trial_metrics.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "runner/metric_choice.h"
#include "runner/metric_reader.h"
#include "runner/resumption.h"

namespace sweepq {
namespace {

bool is_last_writer_of_summary(const Workspace& workspace, AttemptId attempt) {
  const SummaryFile next = summary_file_of(workspace, {attempt.trial, attempt.number + 1});
  try {
    return next.stamp() == next.old_stamp;
  } catch (const SystemError&) {
    return false;
  }
}

void read_counted_attempts(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                           bool has_ended, const std::function<void(MetricReader&)>& take) {
  if (last.number == 0) {
    return;
  }
  for (int number = first_counted_attempt(workspace, last); number <= last.number; ++number) {
    const AttemptId attempt{last.trial, number};
    // All attempts share metrics.json, and it must not count once for each.
    const bool has_summary = number == last.number || is_last_writer_of_summary(workspace, attempt);
    MetricReader reader(AttemptFolder(workspace.attempt_dir(attempt)),
                        has_summary ? summary_file_of(workspace, attempt) : SummaryFile{}, query);
    reader.read(has_ended || number < last.number);
    take(reader);
  }
}

std::string name_of_source(const Candidate& candidate) {
  switch (candidate.source) {
    case MetricSource::printed:
      return "output";
    case MetricSource::logged:
      return std::string(candidate.logger);
    case MetricSource::reported:
      return "SWEEPQ_METRICS";
    case MetricSource::summary:
      break;
  }
  return "metrics.json";
}

FoundSeries found_series_of(const Candidate& candidate) {
  return {std::string(candidate.name), name_of_source(candidate),
          candidate.series->size(),    candidate.closing.value_or(candidate.series->back()),
          candidate.series->counter,   std::string(candidate.example)};
}

/// A series that is there already is one of an earlier attempt.
void add_found_series(std::vector<FoundSeries>& all, const Candidate& candidate) {
  FoundSeries found = found_series_of(candidate);
  const auto known = std::ranges::find_if(all, [&](const FoundSeries& one) {
    return one.name == found.name && one.source == found.source;
  });
  if (known == all.end()) {
    all.push_back(std::move(found));
  } else {
    found.reports += candidate.source == MetricSource::summary ? 0 : known->reports;
    *known = std::move(found);
  }
}

}  // namespace

Metrics read_trial_metrics(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                           bool has_ended) {
  Metrics metrics;
  std::map<std::string, Series> joined;
  read_counted_attempts(workspace, last, query, has_ended, [&](MetricReader& reader) {
    metrics.update(reader.latest());
    for (const MetricFinder& finder : query.finders) {
      if (const Series series = reader.series(finder.name()); !series.empty()) {
        joined[finder.name()].continue_with(series);
      }
    }
  });
  metrics.peaks.clear();
  for (const auto& [name, series] : joined) {
    add_aggregates_of(name, series, query, metrics);
  }
  return metrics;
}

std::vector<FoundSeries> list_series(const Workspace& workspace, AttemptId last,
                                     std::span<const MetricSpec> metrics, bool has_ended) {
  std::vector<FoundSeries> all;
  for (const MetricSpec& metric : metrics) {
    if (metric.pattern.empty()) {
      continue;
    }
    read_counted_attempts(workspace, last, {{&metric, 1}, ""}, has_ended,
                          [&](MetricReader& reader) {
                            for (const Candidate& candidate : reader.candidates(metric.name)) {
                              if (candidate.source == MetricSource::printed) {
                                add_found_series(all, candidate);
                              }
                            }
                          });
  }
  for (FoundSeries& found : all) {
    found.source = "pattern";
  }
  MetricQuery query;
  query.wants_all_printed = true;
  query.length_of_asked = 2;
  read_counted_attempts(workspace, last, query, has_ended, [&](MetricReader& reader) {
    for (const Candidate& candidate : reader.candidates("")) {
      add_found_series(all, candidate);
    }
  });
  std::ranges::stable_sort(all, {}, &FoundSeries::name);
  return all;
}

std::vector<FoundSeries> list_rivals(const Workspace& workspace, AttemptId last,
                                     const MetricSpec& metric) {
  std::vector<FoundSeries> rivals;
  const MetricQuery query({&metric, 1}, "");
  read_counted_attempts(workspace, last, query, /*has_ended=*/true, [&](MetricReader& reader) {
    const MetricChoice choice(metric.name, reader.candidates(metric.name));
    for (const Candidate& rival : choice.rivals()) {
      add_found_series(rivals, rival);
    }
  });
  return rivals;
}

std::optional<DoubtfulName> find_doubt(const Workspace& workspace, AttemptId attempt,
                                       std::span<const MetricSpec> metrics, std::string_view name) {
  MetricReader reader(AttemptFolder(workspace.attempt_dir(attempt)), {}, {metrics, ""});
  reader.read(/*has_ended=*/true);
  const std::vector<Candidate> candidates = reader.candidates(name);
  const std::optional<ClosestPrinted> closest = find_closest_printed(candidates);
  const MetricChoice choice(name, candidates);
  if (!closest || choice.main() == nullptr || choice.main()->source != MetricSource::printed) {
    return std::nullopt;
  }
  const bool is_plain = closest->are_evaluation_and_plain();
  if (!is_plain && (closest->first.series->size() > 1 || closest->second.series->size() == 1)) {
    return std::nullopt;
  }
  return DoubtfulName{found_series_of(closest->first), found_series_of(closest->second), is_plain};
}

}  // namespace sweepq
