#include "runner/trial_metrics.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/json.h"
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

using ReaderSink = std::function<void(MetricReader&)>;

void read_attempts(const Workspace& workspace, int first, AttemptId last, const MetricQuery& query,
                   bool has_ended, const ReaderSink& take) {
  for (int number = first; number <= last.number; ++number) {
    const AttemptId attempt{last.trial, number};
    // All attempts share metrics.json, and it must not count once for each.
    const bool has_summary = number == last.number || is_last_writer_of_summary(workspace, attempt);
    MetricReader reader(AttemptFolder(workspace.attempt_dir(attempt)),
                        has_summary ? summary_file_of(workspace, attempt) : SummaryFile{}, query);
    reader.read(has_ended || number < last.number);
    take(reader);
  }
}

void read_counted_attempts(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                           bool has_ended, const ReaderSink& take) {
  if (last.number > 0) {
    read_attempts(workspace, first_counted_attempt(workspace, last), last, query, has_ended, take);
  }
}

/// What the attempts from `first` on have reported.
struct JoinedAttempts {
  std::uint64_t query_key = 0;
  int first = 0;
  Metrics latest;
  std::map<std::string, Series> series;

  void add(MetricReader& reader, const MetricQuery& query) {
    latest.update(reader.latest());
    for (const MetricFinder& finder : query.finders) {
      if (const Series later = reader.series(finder.name()); !later.empty()) {
        series[finder.name()].continue_with(later);
      }
    }
  }

  Metrics with_aggregates(const MetricQuery& query) const {
    Metrics metrics = latest;
    metrics.peaks.clear();
    for (const auto& [name, reports] : series) {
      add_aggregates_of(name, reports, query, metrics);
    }
    return metrics;
  }
};
SWEEPQ_JSON_FIELDS(JoinedAttempts, query_key, first, latest, series)

Path file_of_joined(const Workspace& workspace, AttemptId attempt) {
  return workspace.attempt_dir(attempt) / "series";
}

std::optional<JoinedAttempts> read_joined(const Workspace& workspace, AttemptId attempt) {
  try {
    return parse_as<JoinedAttempts>(
        read_if_exists(file_of_joined(workspace, attempt)).value_or(""));
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

/// Not if there is a metrics.json, since a later attempt may write it anew. If the disk is full,
/// the logs are just read again.
void save_joined(const Workspace& workspace, AttemptId attempt, const JoinedAttempts& joined) {
  try {
    if (summary_file_of(workspace, attempt).read().empty()) {
      replace_file(file_of_joined(workspace, attempt), to_text(joined));
    }
  } catch (const SystemError&) {
    return;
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

/// The series that gives the name its result, and then the others from that source that the user
/// may have meant. One who gives the very name does not mean `best acc` or `train acc`.
std::vector<Candidate> plausible_meanings(std::string_view name, std::vector<Candidate> candidates,
                                          const MetricQuery& query) {
  const MetricChoice choice(name, candidates);
  const Candidate* main = choice.main();
  if (main == nullptr || (main->source != MetricSource::printed && main->name == name)) {
    return {};
  }
  std::erase_if(candidates, [&](const Candidate& one) {
    return one.source != main->source || one.logger != main->logger;
  });
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::fit);
  const double result = choice.merged().back().value;
  if (const auto taken = std::ranges::find(
          candidates, result, [](const Candidate& one) { return one.series->back().value; });
      taken != candidates.end()) {
    std::rotate(candidates.begin(), taken, taken + 1);
  }
  const Fit least = is_very_name(candidates[0].fit) ? Fit::qualified_evaluation : Fit::qualified;
  const auto is_unlikely = [&](const Candidate& one) {
    const auto asks_for_it = [&](const MetricFinder& finder) {
      return finder.name() != name && is_very_name(fit_of(finder.name(), one.name));
    };
    return one.fit < least || std::ranges::any_of(query.finders, asks_for_it);
  };
  candidates.erase(std::remove_if(candidates.begin() + 1, candidates.end(), is_unlikely),
                   candidates.end());
  return candidates;
}

}  // namespace

Metrics read_trial_metrics(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                           bool has_ended) {
  JoinedAttempts joined;
  read_counted_attempts(workspace, last, query, has_ended,
                        [&](MetricReader& reader) { joined.add(reader, query); });
  return joined.with_aggregates(query);
}

Metrics extend_trial_metrics(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                             std::uint64_t query_key) {
  JoinedAttempts joined{query_key, first_counted_attempt(workspace, last)};
  int next = joined.first;
  if (std::optional<JoinedAttempts> saved = read_joined(workspace, {last.trial, last.number - 1});
      saved && saved->query_key == query_key && saved->first == joined.first) {
    joined = std::move(*saved);
    next = last.number;
  }
  read_attempts(workspace, next, last, query, /*has_ended=*/true,
                [&](MetricReader& reader) { joined.add(reader, query); });
  save_joined(workspace, last, joined);
  return joined.with_aggregates(query);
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

std::vector<DoubtfulName> find_doubts(const Workspace& workspace, AttemptId attempt,
                                      std::span<const MetricSpec> metrics) {
  const MetricQuery query(metrics, "");
  std::vector<DoubtfulName> doubts;
  if (query.finders.empty()) {
    return doubts;
  }
  MetricReader reader(AttemptFolder(workspace.attempt_dir(attempt)), {}, query);
  reader.read(/*has_ended=*/true);
  for (const MetricFinder& finder : query.finders) {
    std::vector<Candidate> candidates = reader.candidates(finder.name());
    const std::vector<Candidate> plausible = plausible_meanings(finder.name(), candidates, query);
    if (plausible.size() < 2) {
      continue;
    }
    DoubtfulName& doubt = doubts.emplace_back(DoubtfulName{finder.name()});
    std::ranges::transform(plausible, std::back_inserter(doubt.series), found_series_of);
    doubt.hides_plain = std::any_of(plausible.begin() + 1, plausible.end(),
                                    [](const Candidate& one) { return is_very_name(one.fit); });
    leave_out_final_test(candidates);
    const MetricChoice choice(finder.name(), candidates);
    doubt.judged = (choice.main() != nullptr ? *choice.main() : plausible.front()).name;
  }
  return doubts;
}

}  // namespace sweepq
