#include "runner/recorded_stream.h"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"

namespace sweepq {
namespace {

/// Hugging Face's TensorBoard log has `train/epoch`, and Lightning's W&B log `trainer/global_step`.
bool names_counter(std::string_view name, std::string_view counter) {
  return name == counter || name.substr(name.rfind('/') + 1) == counter;
}

bool is_word_for_step(std::string_view name) {
  return name == "step" || name == "global_step" || name == "iteration" || name == "iter";
}

/// What is not finite is written as a string.
std::optional<double> logged_number(const Json& value) {
  if (!value.is_string()) {
    return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
  }
  const std::string_view text = value.get_ref<const std::string&>();
  double number = 0;
  const bool is_number = std::from_chars(text.begin(), text.end(), number).ec == std::errc{};
  return is_number ? std::optional(number) : std::nullopt;
}

}  // namespace

void RecordedStream::scan(std::string_view text, const MetricQuery& query,
                          std::optional<double>& count) {
  if (source_ == MetricSource::summary) {
    take(parse(text), query, count);
    return;
  }
  for (const std::string_view line : split(text, '\n')) {
    take(parse(line), query, count);
  }
}

RecordedStream::Record RecordedStream::parse(std::string_view line) const {
  Record record;
  if (source_ != MetricSource::logged) {
    scan_json_metrics(line, [&](std::string_view name, double value) {
      record.values.emplace_back(name, value);
    });
    return record;
  }
  const Json json = line.ends_with('}') ? parse_json(line).value_or(Json()) : Json();
  if (!json.contains("source") || !json["source"].is_string()) {
    return record;
  }
  record.logger = json["source"].get<std::string>();
  const auto number_at = [&](const char* key) {
    return json.contains(key) ? logged_number(json[key]) : std::nullopt;
  };
  if (!json.contains("values")) {
    for (const Json& name : json.value("purge", Json())) {
      record.purged.push_back(name.is_string() ? name.get<std::string>() : "");
    }
    record.from = number_at("from").value_or(record.from);
    record.to = number_at("to").value_or(record.to);
    return record;
  }
  record.step = number_at("step");
  for (const auto& [name, value] : json["values"].items()) {
    if (const std::optional<double> number = logged_number(value)) {
      record.values.emplace_back(name, *number);
    }
  }
  return record;
}

void RecordedStream::take(const Record& record, const MetricQuery& query,
                          std::optional<double>& count) {
  purge(record);
  if (record.values.empty() || (names_ >= most_metric_names && !loggers_.contains(record.logger))) {
    return;
  }
  Logger& logger = loggers_[record.logger];
  const Position position = position_of(record, query, logger);
  for (const auto& [name, value] : record.values) {
    Track* track = track_of(logger, name, query);
    if (track == nullptr || track->duplicates.is_duplicate(position, value)) {
      continue;
    }
    Series& series = track->series;
    if (series.empty()) {
      track->example = fmt::format("{}: {}", name, value);
      series.counter = query.counter;
    }
    std::optional<double> step = logger.count;
    if (query.counter.empty()) {
      step = Position{logger.epoch, position.step}.step_for(series);
    } else if (!step && query.counter == "epoch" && record.step &&
               *record.step <= static_cast<double>(series.size() + 1) && !track->lacks_counter) {
      step = record.step;  // As in `writer.add_scalar("accuracy", value, epoch)`.
    } else if (!step) {
      track->lacks_counter = true;
      step = count;
    }
    if (step && !query.counter.empty() && !track->lacks_counter) {
      own_count_ = step;
    }
    series.shorten(track->length, query.archive);
    series.push_back({step, value});
    track->steps.push_back(record.step.value_or(-1));
    track->steps.erase(track->steps.begin(), track->steps.end() - std::ssize(series.held()));
  }
  count = logger.count ? logger.count : count;
}

void RecordedStream::purge(const Record& record) {
  const auto logger = record.purged.empty() ? loggers_.end() : loggers_.find(record.logger);
  if (logger == loggers_.end()) {
    return;
  }
  for (auto& [name, track] : logger->second.tracks) {
    if (std::ranges::count(record.purged, name) == 0) {
      continue;
    }
    std::deque<double>& steps = track.steps;
    while (!track.series.empty() && steps.back() >= record.from && steps.back() <= record.to) {
      track.series.pop_back();
      steps.pop_back();
      is_followed_purged_ =
          is_followed_purged_ || (followed_ && track.fits[*followed_] != Fit::none);
    }
    if (track.series.empty() && record.from <= 0) {
      track.series = {};  // With the peaks of what it no longer held.
    }
    track.duplicates = {};
  }
}

/// Also notes the logger's latest epoch, and its latest value of the query's counter.
Position RecordedStream::position_of(const Record& record, const MetricQuery& query,
                                     Logger& logger) const {
  Position position{.step = record.step};
  if (record.step && is_word_for_step(query.counter)) {
    logger.count = record.step;
  }
  for (const auto& [name, value] : record.values) {
    if (names_counter(name, "epoch")) {
      logger.epoch = position.epoch = value;
    } else if (is_word_for_step(name) && !record.step) {
      position.step = value;
    }
    if (source_ == MetricSource::logged ? names_counter(name, query.counter)
                                        : name == query.counter) {
      logger.count = value;
    }
  }
  return position;
}

/// Null if there are too many, unless it is asked for by that very name.
RecordedStream::Track* RecordedStream::track_of(Logger& logger, const std::string& name,
                                                const MetricQuery& query) {
  if (const auto known = logger.tracks.find(name); known != logger.tracks.end()) {
    return &known->second;
  }
  if (name.empty() || name.size() > longest_metric_name ||
      (names_ >= most_metric_names && !query.find(name))) {
    return nullptr;
  }
  ++names_;
  Track& track = logger.tracks[name];
  track.length = query.length_of_others;
  for (const MetricFinder& finder : query.finders) {
    // A pattern says where the value is, and only the script's own word overrules it.
    const bool is_own_word = source_ != MetricSource::logged && name == finder.name();
    const Fit fit =
        finder.pattern() == nullptr || is_own_word ? fit_of(finder.name(), name) : Fit::none;
    if (fit != Fit::none) {
      track.length =
          std::max(track.length, track.fits.size() == followed_ ? SIZE_MAX : query.length_of_asked);
    }
    track.fits.push_back(fit);
  }
  return &track;
}

void RecordedStream::add_candidates(std::size_t finder, std::vector<Candidate>& candidates) {
  for (auto& [logger_name, logger] : loggers_) {
    for (auto& [name, track] : logger.tracks) {
      if (const Fit fit = track.fits.at(finder); fit != Fit::none && !track.series.empty()) {
        candidates.emplace_back(candidate_for(logger_name, name, track)).fit = fit;
      }
    }
  }
}

void RecordedStream::add_candidates(std::string_view name, std::vector<Candidate>& candidates) {
  for (auto& [logger_name, logger] : loggers_) {
    for (auto& [its_name, track] : logger.tracks) {
      if ((name.empty() || name == its_name) && !track.series.empty()) {
        candidates.push_back(candidate_for(logger_name, its_name, track));
      }
    }
  }
}

Candidate RecordedStream::candidate_for(const std::string& logger, const std::string& name,
                                        Track& track) const {
  return {.name = name,
          .source = source_,
          .logger = logger,
          .series = &track.series,
          .example = track.example,
          .lacks_counter = track.lacks_counter};
}

}  // namespace sweepq
