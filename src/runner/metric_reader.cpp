#include "runner/metric_reader.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "runner/metric_choice.h"

namespace sweepq {
namespace {

constexpr std::size_t largest_summary = 1U << 20U;
constexpr const char* summary_name = "metrics.json";

bool is_printed(const Candidate& candidate) {
  return candidate.source == MetricSource::printed;
}

}  // namespace

std::string SummaryFile::read() const {
  const Path file = trial_dir / summary_name;
  std::error_code absent;
  const bool is_there =
      !trial_dir.empty() && fresh_size_of_file(file) > 0 && fs::is_regular_file(file, absent);
  return is_there ? read_file(file, largest_summary) : "";
}

std::uint64_t SummaryFile::stamp() const {
  std::error_code absent;
  const auto written = fs::last_write_time(trial_dir / summary_name, absent).time_since_epoch();
  return hash_bytes(read(), static_cast<std::uint64_t>(written.count()));
}

MetricReader::MetricReader(AttemptFolder folder, SummaryFile summary, MetricQuery query,
                           std::string followed)
    : folder_(std::move(folder)),
      query_(std::move(query)),
      followed_(std::move(followed)),
      summary_file_(std::move(summary)),
      log_(folder_.log()),
      logged_file_(folder_.logged_file()),
      metrics_file_(folder_.metrics_file()),
      printed_(query_, query_.find(followed_)),
      logged_(MetricSource::logged, query_.find(followed_)),
      reported_(MetricSource::reported, query_.find(followed_)),
      summary_(MetricSource::summary, std::nullopt) {}

std::int64_t MetricReader::unread_bytes() const {
  return (reads_log() ? log_.unread_bytes() : 0) + logged_file_.unread_bytes() +
         metrics_file_.unread_bytes();
}

bool MetricReader::read(bool has_ended, std::int64_t most_bytes) {
  const auto read_into = [&](RecordedStream& stream, LogReader& file) {
    return file.read(
        has_ended, [&](std::string_view lines) { stream.scan(lines, query_, count_); }, most_bytes);
  };
  const auto scan_printed = [this](std::string_view lines) { printed_.scan(lines, count_); };
  try {
    if ((reads_log() && !log_.read(has_ended, scan_printed, most_bytes)) ||
        !read_into(logged_, logged_file_) || !read_into(reported_, metrics_file_)) {
      return false;
    }
    if (has_ended && !std::exchange(has_ended_, true)) {
      printed_.note_end([this] { return was_cut_short(); });
      read_summary();
    }
  } catch (const SystemError&) {
    return true;
  }
  return true;
}

bool MetricReader::was_cut_short() const {
  const std::optional<Outcome> exit = folder_.latest_run().read_exit();
  return exit && (exit->cause != Cause::exit || exit->exit_code != 0);
}

void MetricReader::read_summary() {
  if (summary_file_.old_stamp == 0 || summary_file_.stamp() != summary_file_.old_stamp) {
    summary_.scan(summary_file_.read(), query_, count_);
  }
}

std::vector<Candidate> MetricReader::candidates(std::string_view name) {
  std::vector<Candidate> found;
  const std::optional<std::size_t> finder = query_.find(name);
  if (finder || (name.empty() && query_.wants_all_printed)) {
    printed_.add_candidates(finder.value_or(0), found);
  }
  // A logger may write seldom, and how far a trial has come must be known now.
  const bool skips_loggers = finder && name == query_.counter && !found.empty();
  for (RecordedStream* stream : {&logged_, &reported_, &summary_}) {
    if (!finder) {
      stream->add_candidates(name, found);
    } else if (stream != &logged_ || !skips_loggers) {
      stream->add_candidates(*finder, found);
    }
  }
  return found;
}

Series MetricReader::series(std::string_view name) {
  return MetricChoice(name, candidates(name)).merged();
}

Metrics MetricReader::latest() {
  // Of two loggers, the one that has got further.
  std::vector<Candidate> recorded = candidates("");
  std::ranges::stable_sort(
      recorded, {}, [](const Candidate& one) { return std::pair(one.source, one.series->size()); });
  Metrics metrics;
  for (const Candidate& one : recorded) {
    metrics[std::string(one.name)] = one.series->back().value;
  }
  for (const MetricFinder& finder : query_.finders) {
    metrics.erase(finder.name());
    if (const Series found = series(finder.name()); !found.empty()) {
      metrics[finder.name()] = found.back().value;
      add_aggregates_of(finder.name(), found, query_, metrics);
    }
  }
  if (const std::optional<double> count = logged_.count()) {
    metrics.emplace(query_.counter, *count);
  }
  return metrics;
}

SeriesUpdate MetricReader::take_series() {
  if (followed_.empty()) {
    return {};
  }
  const std::vector<Candidate> all = candidates(followed_);
  std::vector<Candidate> usable = all;
  // A pruner has more use for the right steps than for all the digits.
  if (std::ranges::any_of(all, [](const Candidate& one) {
        return is_printed(one) && one.fit >= Fit::respelled && one.series->back().step;
      })) {
    std::erase_if(usable, [](const Candidate& one) {
      return one.source == MetricSource::logged && one.lacks_counter;
    });
  }
  leave_out_final_test(usable);
  const MetricChoice choice(followed_, std::move(usable));
  SeriesUpdate update;
  const Candidate* main = choice.main();
  const Series* source = main == nullptr ? nullptr : main->series;
  const bool was_purged = logged_.was_followed_purged();
  if (std::exchange(taken_from_, source) != source || was_purged) {
    update.replaces_earlier = std::exchange(taken_, 0) > 0;
  }
  if (main != nullptr) {
    update.points = choice.settled_from(taken_, has_ended_);
    update.basis = main->basis;
    update.differs_from_printed = choice.differs_from_printed();
    update.fit = is_printed(*main) ? static_cast<int>(main->fit) : 0;
    update.counter = main->series->counter;
    taken_ = std::max(taken_, main->series->first_held()) + update.points.size();
  }
  for (const Candidate& one : all) {
    one.series->shorten(Series::usual_length);
  }
  return update;
}

void add_aggregates_of(std::string_view name, const Series& series, const MetricQuery& query,
                       Metrics& metrics) {
  for (const Aggregate& aggregate : query.aggregates) {
    if (aggregate.metric != name) {
      continue;
    }
    if (aggregate.kind == Aggregate::Kind::mean) {
      metrics[aggregate.name()] = series.mean_of_last(aggregate.window);
    } else if (const std::optional<Peak> peak = series.peak(aggregate)) {
      metrics[aggregate.name()] = peak->value;
      metrics.peaks[aggregate.name()] = *peak;
    } else {
      metrics[aggregate.name()] = NAN;
    }
  }
  if (query.curve_of == name) {
    metrics.curve = series.curve(/*by_steps=*/!query.counter.empty());
  }
  if (query.best && query.best->metric == name && series.size() > 1) {
    if (const std::optional<Peak> peak = series.peak(*query.best)) {
      metrics.peaks[query.best->name()] = *peak;
    }
  }
}

}  // namespace sweepq
