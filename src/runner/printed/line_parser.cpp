#include "runner/printed/line_parser.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "runner/printed/bars.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::size_t most_values_at_once = 256;
constexpr int most_integers_in_label = 2;

/// The counters, a section such as `| rollout/  |`, and the columns that change a table's meaning.
constexpr std::array always_sought{"epoch", "step",    "iter", "itr",   "episode",
                                   "round", "updates", "/ ",   "value", "train"};

bool has_number_for_word(std::string_view name) {
  return find_figure(name, 0) < name.size();
}

std::uint64_t bit_of_finder(std::size_t finder) {
  return std::uint64_t{1} << (finder % 64);
}

bool is_whole(double number) {
  return number == std::floor(number);
}

/// Takes the `(val)` of `0.81 (val)`.
std::string_view take_split_after(std::string_view line, Figure& figure) {
  const std::size_t start = figure.end + 2;
  const std::size_t end = after_word(line, start);
  const std::string_view word = line.substr(start, end - start);
  if (byte_at(line, end) != ')' || !is_data_split(kind_of_word(word))) {
    return {};
  }
  figure.end = end + 1;
  return word;
}

/// As in `Top 5 accuracy: `, `accuracy 2: ` or `AP .5: `.
bool is_part_of_name(const Label& label, std::string_view line, std::size_t at,
                     const Figure& figure) {
  if (figure.kind != Figure::Kind::integer && line[at] != '.') {
    return false;
  }
  return label.takes_integer ||
         (label.link == Label::Link::blank && label.counter == Label::Counter::none &&
          byte_at(line, figure.end) == ':');
}

bool has_further_item(std::string_view line, std::size_t end) {
  const std::size_t next = after_blanks(line, byte_at(line, end) == ',' ? end + 1 : end);
  return next > end && leading_number(line.substr(next));
}

/// `Saved the loss 3 times` is a sentence, and `loss 3 reward 5` is not.
bool ends_in_words(std::string_view line, std::size_t end) {
  const char first = byte_at(line, end + 1);
  return byte_at(line, end) == ' ' && first >= 'a' && first <= 'z' &&
         find_figure(line, end) == line.size();
}

}  // namespace

LineParser::LineParser(const std::vector<MetricFinder>& finders, bool wants_all)
    : patterns_(finders), labels_(finders, wants_all), endings_(wants_all ? 1 : finders.size()) {
  for (const MetricFinder& finder : finders) {
    if (finder.pattern() == nullptr) {
      keywords_.add(keyword_of(finder.name()));
      if (has_number_for_word(finder.name())) {
        names_with_numbers_.push_back(finder.name());
      }
    }
  }
  for (const char* keyword : always_sought) {
    keywords_.add(wants_all ? "" : keyword);
  }
}

void LineParser::scan(std::string_view lines, const LogScanner::Sink& sink) {
  sink_ = &sink;
  patterns_.start(lines);
  for (std::size_t start = 0; start < lines.size();) {
    const std::size_t found =
        tables_.expects_row() ? start : keywords_.find(lines.substr(0, patterns_.next()), start);
    if (found >= lines.size()) {
      return;
    }
    if (const void* before = ::memrchr(lines.data() + start, '\n', found - start)) {
      start = static_cast<std::size_t>(static_cast<const char*>(before) - lines.data()) + 1;
    }
    const std::size_t end = std::min(lines.find('\n', found), lines.size());
    read_line(lines.substr(start, end - start));
    start = end + 1;
  }
}

void LineParser::read_line(std::string_view line) {
  // A script that prints while a bar is drawn puts its line right after the bar's.
  do {
    if (labels_.is_full()) {
      labels_.clear();
    }
    line_ = {.rank = take_rank_prefix(line)};
    line_.text = line;
    line_.step = leading_round(line);
    cursor_ = {.heading = labels_.heading(tables_.section_of(line))};
    for (std::size_t at = 0; (at = find_figure(line_.text, at)) < line_.text.size();) {
      at = read_figure_at(at);
      if (values_.size() >= most_values_at_once || labels_.is_full()) {
        const std::string heading = cursor_.heading != nullptr ? *cursor_.heading : "";
        report(at);
        if (labels_.is_full()) {
          labels_.clear();
          cursor_.heading = labels_.heading(heading);
          cursor_.subject = {};
        }
      }
    }
    read_table();
    line.remove_prefix(line_.text.size());
    report(line_.text.size() + (line.empty() ? 1 : 0));
  } while (!line.empty());
}

/// Returns where to look for the next number.
std::size_t LineParser::read_figure_at(std::size_t at) {
  if (const std::size_t end = end_of_asked_name(at); end > at) {
    return end;
  }
  Figure figure = read_figure(line_.text, at);
  if (figure.kind == Figure::Kind::word) {
    return figure.end;
  }
  const bool is_of_bar = note_bar(at, figure);
  const KnownLabel& known = label_before(at, figure);
  const Label& label = known.label;
  if (is_part_of_name(label, line_.text, at, figure) &&
      ++cursor_.integers_in_label <= most_integers_in_label) {
    return figure.end;
  }

  cursor_.heading = known.heading_after;
  cursor_.subject = label.subject;
  cursor_.integers_in_label = 0;
  cursor_.figures += line_.is_redraw ? 0 : 1;
  cursor_.is_in_settings |= label.starts_settings;
  cursor_.looks_back |= label.looks_back;
  cursor_.is_in_loop |=
      figure.kind == Figure::Kind::fraction && label.counter != Label::Counter::epoch;
  if (label.rank && !line_.rank) {
    line_.rank = label.rank;
  }
  if (label.settings_depth > 0) {
    figure.end =
        after_closing_bracket(line_.text, at, label.settings_depth).value_or(line_.text.size());
  } else if (!is_of_bar && is_value(known, figure)) {
    cursor_.has_pairs |= !label.name.empty() && !line_.is_redraw &&
                         (label.link == Label::Link::colon || label.link == Label::Link::equals);
    note_counter(label, figure);
    add_values(known, figure);
  }
  cursor_.label_start = figure.end;
  return figure.end;
}

/// If the number at `at` is a part of an asked name. Otherwise `at`.
std::size_t LineParser::end_of_asked_name(std::size_t at) const {
  for (const std::string& name : names_with_numbers_) {
    const std::size_t offset = find_figure(name, 0);
    if (offset <= at && equals_ignoring_case(line_.text.substr(at - offset, name.size()), name) &&
        !is_word_byte(byte_at(line_.text, at - offset + name.size()))) {
      return at - offset + name.size();
    }
  }
  return at;
}

/// Says whether the figure is the bar's own, and so no value of the name before it.
bool LineParser::note_bar(std::size_t at, const Figure& figure) {
  const std::string_view line = line_.text;
  if (cursor_.bar_end == 0 && byte_at(line, at - 1) == '[' && starts_bar_timer(line, at - 1)) {
    line_.is_redraw = true;
    cursor_.bar_end = after_closing_bracket(line, at, 1).value_or(std::string_view::npos);
    if (cursor_.bar_end < line.size() && !is_one_of(line[cursor_.bar_end], " ,")) {
      line_.text = line.substr(0, cursor_.bar_end);
    }
  }
  const bool may_count = figure.kind == Figure::Kind::percentage ||
                         figure.kind == Figure::Kind::fraction ||
                         figure.kind == Figure::Kind::with_unit;
  if (!may_count || !is_before_bar(line, figure)) {
    return false;
  }
  line_.is_redraw = true;
  cursor_.bar_start = std::min(cursor_.bar_start, at);
  return figure.kind != Figure::Kind::fraction && is_whole(figure.value);
}

/// It may take a running mean or a heading from the brackets after the figure.
const KnownLabel& LineParser::label_before(std::size_t at, Figure& figure) {
  const std::string_view line = line_.text;
  const std::string_view text = line.substr(cursor_.label_start, at - cursor_.label_start);
  Heading heading = cursor_.heading;
  bool is_running = false;
  if (byte_at(line, figure.end) == '(' || byte_at(line, figure.end + 1) == '(') {
    is_running = take_running_mean(line, cursor_.is_in_loop, figure) && cursor_.is_in_loop;
    if (line.substr(figure.end).starts_with(" (")) {
      const std::string_view split = take_split_after(line, figure);
      heading = split.empty() ? heading : labels_.heading(split);
    }
  }
  const KnownLabel& known = labels_.find(text, heading, is_running);
  if (cursor_.subject.empty() || !known.label.body.empty()) {
    return known;
  }
  return labels_.find(std::string(cursor_.subject).append(text), heading, is_running);
}

bool LineParser::is_value(const KnownLabel& known, const Figure& figure) const {
  const Label& label = known.label;
  const std::string_view line = line_.text;
  if (label.link == Label::Link::none || figure.kind == Figure::Kind::other ||
      (cursor_.is_in_settings && label.link == Label::Link::equals)) {
    return false;
  }
  if (label.counter != Label::Counter::none) {
    return !cursor_.looks_back || label.link != Label::Link::blank;
  }
  if (cursor_.bar_end == std::string_view::npos && byte_at(line, figure.end) != ',') {
    return false;  // The bar is cut off, perhaps within this number.
  }
  if (label.opens_list) {
    return figure.kind != Figure::Kind::fraction && !has_further_item(line, figure.end);
  }
  if (figure.kind == Figure::Kind::fraction) {  // Not the first of `train/val loss: 0.5/0.6`.
    return is_whole(figure.value) || label.name.find('/') == std::string_view::npos;
  }
  return label.link != Label::Link::blank || figure.kind != Figure::Kind::integer ||
         known.matches.empty() || !ends_in_words(line, figure.end);
}

void LineParser::note_counter(const Label& label, const Figure& figure) {
  const bool counts = figure.kind == Figure::Kind::integer || figure.kind == Figure::Kind::fraction;
  if (label.counter == Label::Counter::none || cursor_.looks_back || figure.value < 0) {
    return;
  }
  if (label.counter == Label::Counter::epoch && !line_.epoch && std::isfinite(figure.value) &&
      (counts || figure.kind == Figure::Kind::decimal)) {
    line_.epoch = figure.value;
  } else if (label.counter == Label::Counter::step && !line_.step && std::isfinite(figure.value) &&
             (counts || (is_whole(figure.value) && figure.kind != Figure::Kind::with_unit))) {
    line_.step = figure.value;
  } else if (label.counter == Label::Counter::rank && !line_.rank && counts && values_.empty() &&
             figure.value <= std::numeric_limits<int>::max()) {
    line_.rank = static_cast<int>(figure.value);
  }
}

void LineParser::add_values(const KnownLabel& known, const Figure& figure) {
  const bool is_share = figure.kind == Figure::Kind::fraction && known.label.is_share &&
                        is_whole(figure.value) && figure.value <= figure.total && figure.total > 0;
  const double value = is_share ? figure.value / figure.total : figure.value;
  for (const KnownLabel::Match& match : known.matches) {
    Ending& ending = endings_[match.finder];
    if (match.fit == Fit::exact || match.fit == Fit::respelled) {
      ending.last = {match.series, value, match.finder, match.fit};
    } else if (match.is_best && closes_series(ending, value)) {
      values_.push_back({ending.last.series, value, match.finder, ending.last.fit});
      continue;
    }
    if (!match.is_bare) {
      loose_values_.push_back({values_.size(), known.full_name});
    } else if (match.fit >= Fit::respelled) {
      bare_finders_ |= bit_of_finder(match.finder);
    }
    values_.push_back({match.series, value, match.finder, match.fit});
  }
}

/// A script that prints `Best acc` only once, after each epoch's `acc`, gives that as its result.
/// One that prints it all along starts with the value that it has just printed.
bool LineParser::closes_series(Ending& ending, double best) const {
  return !std::exchange(ending.has_best, true) && !ending.last.series.empty() &&
         ending.last.value != best && (bare_finders_ & bit_of_finder(ending.last.finder)) == 0;
}

void LineParser::read_table() {
  if (cursor_.has_pairs) {
    tables_.take_other_line();
    return;
  }
  std::string_view text = line_.text.substr(0, cursor_.bar_start);
  text = text.substr(0, text.find_last_not_of(": ") + 1);
  if (cursor_.figures == 0) {
    tables_.take_line_without_numbers(text);
    return;
  }
  const std::span<const TableCell> cells = tables_.take_line_with_numbers(text);
  if (!cells.empty() && tables_.has_value_column()) {
    values_.clear();  // The cells have them again, under fuller names.
    loose_values_.clear();
  }
  for (const TableCell& cell : cells) {
    const KnownLabel& known = labels_.find(cell.label, labels_.heading(cell.heading), false);
    note_counter(known.label, cell.figure);
    add_values(known, cell.figure);
  }
}

/// Reports what has been read, and the matches of patterns that start before `end`.
void LineParser::report(std::size_t end) {
  prefer_bare_names();
  do {
    while (values_.size() < 2 * most_values_at_once &&
           patterns_.has_match_before(line_.text.data(), end)) {
      if (const std::optional<PrintedValue> value = patterns_.take()) {
        values_.push_back(*value);
      }
    }
    if (!values_.empty() || line_.epoch || line_.step) {
      line_.values = values_;
      (*sink_)(line_);
    }
    values_.clear();
  } while (patterns_.has_match_before(line_.text.data(), end));
}

/// In `loss 0.5, avg loss 0.6, val loss 0.7`, the script itself calls only the first `loss`.
void LineParser::prefer_bare_names() {
  for (const LooseValue& loose : loose_values_) {
    PrintedValue& value = values_[loose.index];
    if ((bare_finders_ & bit_of_finder(value.finder)) != 0) {
      value.series = value.fit == Fit::exact ? loose.full_name : value.series;
      value.fit = std::min(value.fit, Fit::qualified_evaluation);
    }
  }
  loose_values_.clear();
  bare_finders_ = 0;
}

}  // namespace sweepq
