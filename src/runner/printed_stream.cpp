#include "runner/printed_stream.h"

#include <algorithm>

#include "base/text.h"

namespace sweepq {

PrintedStream::PrintedStream(const MetricQuery& query, std::optional<std::size_t> followed)
    : scanner_(query.wants_all_printed ? LogScanner::of_all_series() : LogScanner(query.finders)),
      findings_(query.wants_all_printed ? 1 : query.finders.size(), {query.length_of_asked}),
      archive_(query.archive),
      counter_(query.counter),
      counter_finder_(query.find(query.counter)) {
  if (followed) {
    findings_.at(*followed).length = SIZE_MAX;
  }
  for (std::size_t finder = 0; finder < query.finders.size() && !query.wants_all_printed;
       ++finder) {
    findings_[finder].has_pattern = query.finders[finder].pattern() != nullptr;
  }
}

void PrintedStream::scan(std::string_view lines, std::optional<double>& count) {
  const LogScanner::Sink sink = [&](const PrintedLine& line) { take(line, count); };
  while (preamble_.is_open() && !lines.empty()) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
    lines.remove_prefix(line.size());
    scanner_.scan(line, sink);
    if (preamble_.hear(line)) {
      forget_settings(count);
    }
  }
  if (!lines.empty()) {
    scanner_.scan(lines, sink);
  }
}

/// A pattern says where its value is, so that stays.
void PrintedStream::forget_settings(std::optional<double>& count) {
  latest_ = {};
  for (std::size_t finder = 0; finder < findings_.size(); ++finder) {
    Finding& finding = findings_[finder];
    const auto is_setting = [&](const auto& entry) { return preamble_.is_setting(entry.first); };
    if (!finding.has_pattern && std::erase_if(finding.tracks, is_setting) > 0 &&
        finder == counter_finder_) {
      count = own_count_ = std::nullopt;
      counter_fit_ = Fit::none;
    }
  }
}

/// A step counts for the values on its line, whichever comes first.
void PrintedStream::take(const PrintedLine& line, std::optional<double>& count) {
  ++lines_;
  if (line.epoch && line.epoch != latest_.epoch) {
    note_epoch(*line.epoch, line.is_redraw);
  }
  if (line.step) {
    latest_.step = line.step;
  }
  for (const PrintedValue& value : line.values) {
    if (value.finder == counter_finder_ && value.fit >= counter_fit_) {
      counter_fit_ = std::min(value.fit, Fit::respelled);  // So `best epoch` yields to `epoch`.
      count = own_count_ = value.value;
    }
  }
  for (const PrintedValue& value : line.values) {
    if (Track* track = track_of(value, line.text)) {
      track->fit = std::max(track->fit, value.fit);
      track->last_line = lines_;
      track->series.add({line, value.value, latest_, counter_, own_count_ ? own_count_ : count});
    }
  }
}

/// Null if there are too many.
PrintedStream::Track* PrintedStream::track_of(const PrintedValue& value, std::string_view line) {
  constexpr std::size_t most_loose_fits = 50;
  auto& [length, has_pattern, tracks] = findings_[value.finder];
  if (tracks.size() == 1 && tracks.begin()->first == value.series) {
    return &tracks.begin()->second;
  }
  if (const auto known = tracks.find(value.series); known != tracks.end()) {
    return &known->second;
  }
  if (tracks.size() >= (value.fit < Fit::respelled ? most_loose_fits : most_metric_names) ||
      value.series.size() > longest_metric_name) {
    return nullptr;
  }
  Track track{PrintedSeries(length, archive_), value.fit,
              std::string(trim(line).substr(0, longest_example)), value.is_best, lines_};
  return &tracks.emplace(value.series, std::move(track)).first->second;
}

void PrintedStream::note_epoch(double epoch, bool is_on_bar) {
  latest_ = {epoch};
  for (Finding& finding : findings_) {
    for (auto& [name, track] : finding.tracks) {
      track.series.note_epoch(epoch, is_on_bar);
    }
  }
}

void PrintedStream::note_end(const std::function<bool()>& was_cut_short) {
  for (std::size_t finder = 0; finder < findings_.size(); ++finder) {
    for (auto& [name, track] : findings_[finder].tracks) {
      PrintedSeries& series = track.series;
      series.note_end_of_log(finder != counter_finder_ && series.has_unfinished_bar() &&
                             was_cut_short());
    }
  }
}

void PrintedStream::add_candidates(std::size_t finder, std::vector<Candidate>& candidates) {
  for (auto& [name, track] : findings_.at(finder).tracks) {
    Candidate candidate{.name = name,
                        .fit = track.fit,
                        .example = track.example,
                        .first_line = track.first_line,
                        .last_line = track.last_line,
                        .is_best = track.is_best};
    track.series.describe(candidate);
    candidates.push_back(candidate);
  }
}

}  // namespace sweepq
