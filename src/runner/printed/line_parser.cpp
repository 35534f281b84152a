#include "runner/printed/line_parser.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/text.h"
#include "runner/printed/bars.h"
#include "runner/printed/context.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::size_t most_values_at_once = 256;
constexpr int most_integers_in_label = 2;
constexpr std::size_t shortest_late_heading = std::string_view(" [val]").size();
constexpr std::size_t longest_name_above = 100;

/// The counters, and what may start a section or change a table's meaning.
constexpr std::array always_sought{"epoch",   "step", "iter", "itr",  "episode", "round",
                                   "updates", "/ ",   "val",  "test", "train",   "metric"};

bool has_number_for_word(std::string_view name) {
  return find_figure(name, 0) < name.size();
}

std::uint64_t bit_of_finder(std::size_t finder) {
  return std::uint64_t{1} << (finder % 64);
}

bool is_whole(double number) {
  return number == std::floor(number);
}

/// As in `Top 5 accuracy: `, `accuracy 2: ` or `AP .5: `.
bool is_part_of_name(const Label& label, std::string_view line, std::size_t at,
                     const Figure& figure) {
  if (figure.kind != Figure::Kind::integer && line[at] != '.') {
    return false;
  }
  return label.takes_integer ||
         (label.link == Label::Link::blank && label.counter == Label::Counter::none &&
          (byte_at(line, figure.end) == ':' || is_followed_by_count(line, figure.end)));
}

/// A digit after it could not be a part of its last word, and would have no sign.
bool ends_before_any_number(std::string_view label) {
  return label.empty() || is_one_of(label.back(), " =:\t|,'\"[(<");
}

/// `loss and accuracy: 0.4 0.9` and `train/val loss: 0.5/0.6` do not start with their last name's.
bool is_first_of_several(const Label& label, std::string_view line, const Figure& figure) {
  if (figure.kind == Figure::Kind::fraction) {
    return !is_whole(figure.value) &&
           (label.ends_list_of_names || label.name.find('/') != std::string_view::npos);
  }
  return label.ends_list_of_names && figure.kind == Figure::Kind::decimal &&
         has_further_item(line, figure.end) && has_only_numbers_after(line, figure.end);
}

/// The line that ends at `end`.
std::string_view line_before(std::string_view lines, std::size_t end) {
  lines = lines.substr(0, end);
  return lines.substr(lines.rfind('\n') + 1);
}

}  // namespace

LineParser::LineParser(const std::vector<MetricFinder>& finders, bool wants_all)
    : patterns_(finders), labels_(finders, wants_all) {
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
  const bool starts_with_source =
      std::exchange(expects_source_, announces_source(line_before(lines, lines.size() - 1)));
  for (std::size_t start = 0; start < lines.size();) {
    const bool has_values = !line_.values.empty();  // So the next line probably has some too.
    const std::size_t found = has_values || tables_.expects_row() || section_.is_open()
                                  ? start
                                  : keywords_.find(lines.substr(0, patterns_.next()), start);
    if (found >= lines.size()) {
      return;
    }
    std::size_t end = lines.find('\n', start);
    if (end < found) {
      start = lines.rfind('\n', found - 1) + 1;
      end = lines.find('\n', found);
    }
    end = std::min(end, lines.size());
    const std::string_view line = lines.substr(start, end - start);
    if (line.starts_with("  ") && line.find('=') != std::string_view::npos &&
        (start == 0 ? starts_with_source : announces_source(line_before(lines, start - 1)))) {
      line_ = {.text = line};
      report(line.size() + 1);
    } else {
      read_line(line);
    }
    start = end + 1;
  }
}

void LineParser::read_line(std::string_view line) {
  // A script that prints while a bar is drawn puts its line right after the bar's.
  do {
    start_line(line);
    const std::span<const TableCell> cells = tables_.take_row_of_numbers(line);
    if (cells.empty()) {
      read_figures();
      if (cursor_.late_heading != nullptr ||
          (cursor_.has_names && cursor_.label_start + shortest_late_heading <= line_.text.size())) {
        apply_late_heading();
      }
      read_layout();
    } else {
      add_row_of_numbers(cells);
    }
    line.remove_prefix(line_.text.size());
    report(line_.text.size() + (line.empty() ? 1 : 0));
  } while (!line.empty());
}

void LineParser::start_line(std::string_view& line) {
  static constexpr Cursor fresh_cursor;  // Copying these is faster than filling in each member.
  static constexpr PrintedLine fresh_line;
  cursor_ = fresh_cursor;
  line_ = fresh_line;
  if (labels_.is_full()) {
    forget_labels();
  }
  if (line.starts_with('[')) {
    line_.rank = take_rank_prefix(line);
  }
  if (line.starts_with('[') || byte_at(line, after_digits(line, 0)) == ':') {
    line_.step = leading_round(line);
  }
  section_heading_ = section_.is_open() ? labels_.heading(section_.heading_of(line)) : nullptr;
  cursor_.heading = section_heading_;
  if (!name_above_.empty() && !is_lone_measure(line)) {
    name_above_.clear();
  }
  cursor_.subject = name_above_;
  line_.text = line;
}

void LineParser::read_figures() {
  for (std::size_t at = 0;
       at < line_.text.size() && (at = find_next_figure(at)) < line_.text.size();) {
    at = read_figure_at(at);
    if (labels_.is_full()) {
      report(at);
      forget_labels();
    } else if (values_.size() >= most_values_at_once) {
      report(at);
    }
  }
}

/// Reads the line again if it says only after some values which data they are of.
void LineParser::apply_late_heading() {
  const Heading heading = cursor_.late_heading != nullptr
                              ? cursor_.late_heading
                              : labels_.heading(split_at_end_of(line_.text));
  if (heading != nullptr && !cursor_.has_reported) {
    values_.clear();
    loose_values_.clear();
    bare_finders_ = 0;
    cursor_ = {.heading = heading};
    read_figures();
  }
}

/// Most lines have the labels of an earlier one, and then need no search.
inline std::size_t LineParser::find_next_figure(std::size_t from) {
  expected_ = previous_ != nullptr && from == cursor_.label_start ? previous_->next : nullptr;
  if (expected_ != nullptr) {
    const std::size_t end = from + expected_->text.size();
    if (is_digit(byte_at(line_.text, end)) && expected_->heading_before == cursor_.heading &&
        std::equal(expected_->text.begin(), expected_->text.end(), line_.text.begin() + from)) {
      return end;
    }
    expected_ = nullptr;
  }
  return find_figure(line_.text, from);
}

void LineParser::forget_labels() {
  const std::string heading = cursor_.heading != nullptr ? *cursor_.heading : "";
  labels_.clear();
  cursor_.heading = labels_.heading(heading);
  cursor_.subject = {};
  cursor_.late_heading = section_heading_ = nullptr;
  previous_ = nullptr;
  columns_.clear();
}

/// Returns where to look for the next number.
inline std::size_t LineParser::read_figure_at(std::size_t at) {
  if (const std::size_t end = names_with_numbers_.empty() ? at : end_of_asked_name(at); end > at) {
    return end;
  }
  Figure figure = read_figure(line_.text, at);
  if (figure.kind == Figure::Kind::word) {
    return figure.end;
  }
  const bool is_plain =
      figure.kind == Figure::Kind::decimal || figure.kind == Figure::Kind::integer;
  const bool is_of_bar = !is_plain && note_bar(at, figure);
  const KnownLabel& known = label_before(at, figure);
  const Label& label = known.label;
  if (is_part_of_name(label, line_.text, at, figure) &&
      ++cursor_.integers_in_label <= most_integers_in_label) {
    return figure.end;
  }
  move_past(known, figure);
  if (label.settings_depth > 0) {
    figure.end =
        after_closing_bracket(line_.text, at, label.settings_depth).value_or(line_.text.size());
  } else if (!is_of_bar && is_value(known, figure)) {
    if (label.counter != Label::Counter::none) {
      note_counter(label, figure);
    } else if (!known.matches.empty() && label.link != Label::Link::equals &&
               may_have_outcome(line_.text, figure.end)) {
      take_outcome(line_.text, figure);
    }
    if (!known.matches.empty()) {
      add_values(known, figure);
    }
  }
  if (label.name.empty() && label.settings_depth == 0 && !line_.is_redraw &&
      figure.kind != Figure::Kind::other) {
    read_name_after(figure);
  }
  cursor_.label_start = figure.end;
  return figure.end;
}

void LineParser::read_name_after(Figure& figure) {
  if (const std::string_view name = take_name_after(line_.text, figure); !name.empty()) {
    add_values(labels_.find(std::string(name) + ':', cursor_.heading, false), figure);
  }
}

inline void LineParser::move_past(const KnownLabel& known, const Figure& figure) {
  const Label& label = known.label;
  cursor_.heading = known.heading_after;
  if (label.heads_whole_line && cursor_.has_names) {
    cursor_.late_heading = known.heading_after;
  }
  cursor_.has_names |= !label.name.empty() && label.counter == Label::Counter::none;
  cursor_.subject = label.subject;
  cursor_.integers_in_label = 0;
  cursor_.is_in_settings = label.is_of_settings.value_or(cursor_.is_in_settings);
  cursor_.looks_back |= label.looks_back;
  if (!line_.is_redraw) {
    cursor_.has_figures = true;
    cursor_.has_pairs |= !label.name.empty() &&
                         (label.link == Label::Link::colon || label.link == Label::Link::equals);
  }
  if (figure.kind == Figure::Kind::fraction && label.counter != Label::Counter::epoch) {
    cursor_.is_in_loop = true;
  }
  if (label.rank && !line_.rank) {
    line_.rank = label.rank;
  }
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

/// Says whether the figure is the bar's own, and so no value of the name before it. It may make the
/// figure take in the bar's other numbers.
bool LineParser::note_bar(std::size_t at, Figure& figure) {
  const std::string_view line = line_.text;
  if (byte_at(line, at - 1) == '[' && starts_bar_timer(line, at - 1)) {
    note_timer(at - 1);
    return true;
  }
  if (figure.kind == Figure::Kind::other || !is_before_bar(line, figure)) {
    return false;
  }
  line_.is_redraw = true;
  cursor_.bar_start = std::min(cursor_.bar_start, at);
  if (const std::optional<std::size_t> timer = timer_of_tqdm_bar(line, figure.end)) {
    note_timer(*timer);
    figure.end = after_times_and_rate(line_.text, *timer);
    return true;
  }
  return figure.kind != Figure::Kind::fraction && is_whole(figure.value);
}

void LineParser::note_timer(std::size_t bracket) {
  if (cursor_.bar_end != 0) {
    return;
  }
  const std::string_view line = line_.text;
  line_.is_redraw = true;
  cursor_.bar_end = after_closing_bracket(line, bracket + 1, 1).value_or(std::string_view::npos);
  if (cursor_.bar_end < line.size() && !is_one_of(line[cursor_.bar_end], " ,")) {
    line_.text = line.substr(0, cursor_.bar_end);
  }
}

inline const KnownLabel& LineParser::label_before(std::size_t at, Figure& figure) {
  const std::string_view text(line_.text.data() + cursor_.label_start, at - cursor_.label_start);
  const bool has_context = !cursor_.subject.empty() || byte_at(line_.text, figure.end) == '(' ||
                           byte_at(line_.text, figure.end + 1) == '(';
  const KnownLabel* known = expected_;
  if (has_context) {
    known = &label_in_context(text, figure);
  } else if (known == nullptr || known->is_running) {
    known = &labels_.find(text, cursor_.heading, false);
  }
  if (previous_ != nullptr && known != expected_ && cursor_.integers_in_label == 0) {
    previous_->next =
        known->text.size() == text.size() && ends_before_any_number(text) ? known : nullptr;
  }
  previous_ = known;
  return *known;
}

/// It may take a running mean or a heading from the brackets after the figure.
const KnownLabel& LineParser::label_in_context(std::string_view text, Figure& figure) {
  const std::string_view line = line_.text;
  const bool is_running = take_running_mean(line, cursor_.is_in_loop, figure) && cursor_.is_in_loop;
  const std::string_view split = take_split_after(line, figure);
  const Heading heading = split.empty() ? cursor_.heading : labels_.heading(split);
  const KnownLabel& known = labels_.find(text, heading, is_running);
  if (cursor_.subject.empty() || !known.label.body.empty()) {
    return known;
  }
  return labels_.find(std::string(cursor_.subject).append(text), heading, is_running);
}

inline bool LineParser::is_value(const KnownLabel& known, const Figure& figure) const {
  const Label& label = known.label;
  const std::string_view line = line_.text;
  if (label.link == Label::Link::none || figure.kind == Figure::Kind::other ||
      (cursor_.is_in_settings && label.link == Label::Link::equals)) {
    return false;
  }
  if (label.counter != Label::Counter::none) {
    // In `best acc: 0.9, epoch: 5` it may well be the present one, but not in `at epoch: 5`.
    return !cursor_.looks_back || (label.link != Label::Link::blank && !label.recalls_best &&
                                   label.name.find(' ') == std::string_view::npos);
  }
  if (cursor_.bar_end == std::string_view::npos && byte_at(line, figure.end) != ',') {
    return false;  // The bar is cut off, perhaps within this number.
  }
  if (label.opens_list) {
    return label.link == Label::Link::blank
               ? figure.kind == Figure::Kind::decimal &&
                     is_one_of(byte_at(line, figure.end), ")]") &&
                     !is_one_of(byte_at(line, figure.end + 1), ",:")
               : figure.kind != Figure::Kind::fraction && !has_further_item(line, figure.end);
  }
  if (is_first_of_several(label, line, figure)) {
    return false;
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
    if (!match.is_bare) {
      loose_values_.push_back({values_.size(), known.full_name});
    } else if (match.printed.fit >= Fit::respelled) {
      bare_finders_ |= bit_of_finder(match.printed.finder);
    }
    values_.emplace_back(match.printed).value = value;
  }
}

/// The line may be a title, the name of the number below it, or a part of a table.
void LineParser::read_layout() {
  columns_.clear();
  if (!is_digit(byte_at(line_.text, line_.text.size() - 1))) {
    section_.open_if_title(line_.text);
  }
  if (cursor_.has_pairs || (cursor_.has_figures && !tables_.expects_row())) {
    tables_.take_other_line();
    return;
  }
  std::string_view text = line_.text.substr(0, cursor_.bar_start);
  while (text.ends_with(' ') || text.ends_with(':')) {
    text.remove_suffix(1);
  }
  if (!cursor_.has_figures) {
    if (line_.text.size() <= longest_name_above && trim(line_.text).ends_with(':')) {
      name_above_ = line_.text;
    }
    tables_.take_line_without_numbers(text);
    return;
  }
  const std::span<const TableCell> cells = tables_.take_line_with_numbers(text);
  if (!cells.empty() && tables_.has_metrics_in_rows()) {
    values_.clear();  // The cells have them again, under fuller names.
    loose_values_.clear();
  }
  for (const TableCell& cell : cells) {
    const Heading heading = cell.heading.empty() ? section_heading_ : labels_.heading(cell.heading);
    add_cell(labels_.find(cell.label, heading, false), cell.figure);
  }
}

void LineParser::add_row_of_numbers(std::span<const TableCell> cells) {
  for (std::size_t column = 0; column < cells.size(); ++column) {
    if (column == columns_.size()) {
      columns_.push_back(&labels_.find(cells[column].label, nullptr, false));
    }
    if (cells[column].figure.kind != Figure::Kind::other) {
      add_cell(*columns_[column], cells[column].figure);
    }
  }
}

inline void LineParser::add_cell(const KnownLabel& known, const Figure& figure) {
  if (known.label.counter != Label::Counter::none) {
    note_counter(known.label, figure);
  }
  if (!known.matches.empty()) {
    add_values(known, figure);
  }
}

/// Reports what has been read, and the matches of patterns that start before `end`.
void LineParser::report(std::size_t end) {
  prefer_bare_names();
  cursor_.has_reported = true;
  do {
    while (values_.size() < 2 * most_values_at_once &&
           patterns_.has_match_before(line_.text.begin(), end)) {
      if (const std::optional<PrintedValue> value = patterns_.take()) {
        values_.push_back(*value);
      }
    }
    if (!values_.empty() || line_.epoch || line_.step) {
      line_.values = values_;
      (*sink_)(line_);
    }
    values_.clear();
  } while (patterns_.has_match_before(line_.text.begin(), end));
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
