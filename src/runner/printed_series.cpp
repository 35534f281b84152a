#include "runner/printed_series.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/characters.h"

namespace sweepq {
namespace {

double count_at_start_of(std::string_view text) {
  std::uint64_t count = 0;
  std::from_chars(text.begin(), text.end(), count);
  return static_cast<double>(count);
}

std::string_view without_last_digits(std::string_view text) {
  while (!text.empty() && is_digit(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

/// From `12/40`, or else from `30%|` or `12it [`.
BarProgress progress_of_bar(std::string_view text) {
  const auto count_before = [text](std::size_t end) {
    return count_at_start_of(text.substr(without_last_digits(text.substr(0, end)).size()));
  };
  const std::size_t percent = text.find("%|");
  const bool has_percent = percent != std::string_view::npos;
  for (std::size_t slash = text.find('/', has_percent ? percent : 0); slash < text.size() - 1;
       slash = text.find('/', slash + 1)) {
    const std::string_view before = without_last_digits(text.substr(0, slash));
    if (before.size() < slash && is_digit(text[slash + 1]) && !before.ends_with('.') &&
        !before.ends_with("poch ")) {
      return {count_before(slash), count_at_start_of(text.substr(slash + 1))};
    }
  }
  if (has_percent) {
    return {count_before(percent), 100};
  }
  const std::size_t unit = text.find("it [");
  return {unit == std::string_view::npos ? 0 : count_before(unit)};
}

bool is_other_value(double one, double other) {
  return one != other && (!std::isnan(one) || !std::isnan(other));
}

}  // namespace

void RankCounter::add(double value) {
  constexpr std::size_t most_ranks = 16;
  if (lines_ > 0 && is_other_value(last_, value)) {
    ranks_ = std::gcd(ranks_, lines_);
    ++changes_;
  } else if (ranks_ == 0 && lines_ == most_ranks) {
    rule_out();
  }
  last_ = value;
  ++lines_;
}

SeriesUpdate::Basis RankCounter::basis() const {
  using enum SeriesUpdate::Basis;
  if (is_ruled_out() || lines_ < 2) {
    return printed;
  }
  return ranks() > 1 ? distinct : repeats;
}

void PrintedSeries::add(const PrintedReport& report) {
  if (const std::optional<int> rank = report.line.rank) {
    if (rank_ && rank > rank_) {
      return;
    }
    if (rank < rank_) {
      *this = PrintedSeries(length_, archive_);  // The lowest rank speaks for all.
    }
    rank_ = rank;
  }
  if (report.line.is_redraw) {
    add_redraw(report);
  } else {
    add_line(report);
  }
}

void PrintedSeries::add_line(const PrintedReport& report) {
  if (report.latest || report.count) {
    add_line_with_position(report);
    return;
  }
  append(lines_, report, report.latest);
  is_bar_last_ = false;
  if (rank_ || copies_.is_ruled_out()) {
    copies_.rule_out();
    return;
  }
  const std::size_t ranks_before = copies_.ranks();
  copies_.add(report.value);
  if (copies_.ranks() > 1) {
    leave_out_copies(ranks_before);
  }
}

void PrintedSeries::add_line_with_position(const PrintedReport& report) {
  const bool has_own = report.line.epoch || report.line.step;
  Position position = has_own ? Position{report.line.epoch, report.line.step} : report.latest;
  if (duplicates_.is_duplicate({report.latest.epoch, report.count ? report.count : position.step},
                               report.value)) {
    return;
  }
  if (!has_own && lines_.counter == std::string_view("step") && position.step == last_line_step_) {
    position.step.reset();  // That step was of something else, or it would have moved.
  } else {
    last_line_step_ = position.step;
  }
  append(lines_, report, position);
  is_bar_last_ = false;
  copies_.rule_out();
}

void PrintedSeries::leave_out_copies(std::size_t ranks_before) {
  const std::size_t ranks = copies_.ranks();
  if (ranks != ranks_before) {
    distinct_lines_ = {};
    distinct_lines_.counter = lines_.counter;
  }
  for (std::size_t next = 0; (next = distinct_lines_.size() * ranks) < lines_.size();) {
    if (!lines_.holds(next)) {
      copies_.rule_out();
      return;
    }
    distinct_lines_.shorten(length_, archive_);
    distinct_lines_.push_back(lines_.at(next));
  }
}

void PrintedSeries::add_redraw(const PrintedReport& report) {
  const BarProgress progress = progress_of_bar(report.line.text);
  is_bar_last_ = true;
  const bool is_new = is_on_new_bar(report, progress);
  if (is_new) {
    has_second_bar_ = bar_.has_value();
    bar_ = {report.latest.epoch, report.line.epoch.has_value(), progress};
  } else {
    bar_->has_changed = bar_->has_changed || is_other_value(bars_.back().value, report.value);
    bars_.pop_back();
  }
  append(bars_, report, {report.latest.epoch, report.line.step});

  if (!has_second_bar_ && !bar_->epoch) {
    // A new value is drawn beside the old count. If the count moves twice, the value has stayed.
    const bool has_advanced = progress.done > bar_->progress.done;
    const bool has_changed = is_new || is_other_value(redraws_.back().value, report.value);
    if (has_changed || (has_advanced && !bar_->has_changed_since_advance)) {
      append(redraws_, report, {.step = report.line.step});
    }
    bar_->has_changed_since_advance =
        has_changed || (!has_advanced && bar_->has_changed_since_advance);
  }
  bar_->progress = progress;
}

bool PrintedSeries::is_on_new_bar(const PrintedReport& report, const BarProgress& progress) const {
  if (!bar_ || bar_->epoch != report.latest.epoch) {
    return true;
  }
  // A small step back is another rank's bar.
  return !report.line.epoch &&
         (progress.total != bar_->progress.total || progress.done < bar_->progress.done / 2);
}

void PrintedSeries::append(Series& series, const PrintedReport& report,
                           const Position& position) const {
  if (series.empty() && !report.counter.empty()) {
    series.counter = report.counter;
  }
  series.shorten(length_, archive_);
  SeriesPoint& point = series.add_point();
  point.value = report.value;
  if (!report.counter.empty()) {
    point.step = report.count;
  } else if (position) {
    point.step = position.step_for(series);
  }
}

void PrintedSeries::note_epoch(double epoch, bool is_on_bar) {
  if (bar_ && bar_->epoch != epoch && (is_on_bar || !bar_->names_epoch)) {
    bar_->is_open = false;
  }
}

void PrintedSeries::note_end_of_log(bool was_cut_short) {
  if (const std::size_t size = bars_.size();
      has_unfinished_bar() && size > 1 && bars_.holds(size - 2)) {
    // Lightning's bar shows the last epoch's result until this one's is there.
    const bool is_stale =
        !bar_->has_changed && !is_other_value(bars_.at(size - 2).value, bars_.back().value);
    if (is_stale || was_cut_short) {
      bars_.pop_back();
    }
  }
  if (bar_) {
    bar_->is_open = false;
  }
}

void PrintedSeries::describe(Candidate& candidate) {
  if (bars_.empty() || (lines_.size() > 1 && 2 * lines_.size() >= bars_.size())) {
    candidate.series = copies_.ranks() > 1 ? &distinct_lines_ : &lines_;
    candidate.basis = copies_.basis();
    if (is_bar_last_ && bar_->is_complete() &&
        !is_same_when_rounded(bars_.back().value, lines_.back().value)) {
      candidate.closing = bars_.back();
    }
    return;
  }
  const bool is_of_redraws = !has_second_bar_ && redraws_.size() > 1;
  candidate.basis = is_of_redraws ? SeriesUpdate::Basis::redraws : SeriesUpdate::Basis::printed;
  candidate.series = is_of_redraws ? &redraws_ : &bars_;
  candidate.is_open = !is_of_redraws && bar_->is_open;
  if (!is_bar_last_) {
    candidate.closing = lines_.back();
  }
}

}  // namespace sweepq
