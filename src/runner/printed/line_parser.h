#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/metric_text.h"
#include "runner/printed/keyword_filter.h"
#include "runner/printed/label_cache.h"
#include "runner/printed/numbers.h"
#include "runner/printed/pattern_search.h"
#include "runner/printed/section.h"
#include "runner/printed/tables.h"

namespace sweepq {

/// The work of a `LogScanner`. It skips to the lines that have a keyword, goes from number to
/// number in each, and lets the label before a number say what it is.
class LineParser {
 public:
  LineParser(const std::vector<MetricFinder>& finders, bool wants_all);

  void scan(std::string_view lines, const LogScanner::Sink& sink);

 private:
  /// What is known at a place in the line.
  struct Cursor {
    std::size_t label_start = 0;
    Heading heading = nullptr;
    /// One that has turned out to hold for the values before it too.
    Heading late_heading = nullptr;
    std::string_view subject;
    /// How many integers the label has taken in.
    int integers_in_label = 0;
    /// What comes before it may be a line of a table.
    std::size_t bar_start = std::string_view::npos;
    /// Just past the bracket that closes a bar's timer, or 0 before the timer.
    std::size_t bar_end = 0;
    /// Before any bar.
    bool has_figures = false;
    bool has_pairs = false;
    /// Other than those of counters.
    bool has_names = false;
    bool is_in_loop = false;
    bool is_in_settings = false;
    bool looks_back = false;
    /// A long line is reported in parts.
    bool has_reported = false;
  };

  /// A value whose label has more words than were asked for.
  struct LooseValue {
    std::size_t index = 0;
    std::string_view full_name;
  };

  void read_line(std::string_view line);
  void start_line(std::string_view& line);
  void read_figures();
  void apply_late_heading();
  std::size_t find_next_figure(std::size_t from);
  void forget_labels();
  std::size_t read_figure_at(std::size_t at);
  std::size_t end_of_asked_name(std::size_t at) const;
  bool note_bar(std::size_t at, Figure& figure);
  void note_timer(std::size_t bracket);
  const KnownLabel& label_before(std::size_t at, Figure& figure);
  const KnownLabel& label_in_context(std::string_view text, Figure& figure);
  void read_name_after(Figure& figure);
  void move_past(const KnownLabel& known, const Figure& figure);
  bool is_value(const KnownLabel& known, const Figure& figure) const;
  void note_counter(const Label& label, const Figure& figure);
  void add_values(const KnownLabel& known, const Figure& figure);
  void read_layout();
  void add_row_of_numbers(std::span<const TableCell> cells);
  void add_cell(const KnownLabel& known, const Figure& figure);
  void report(std::size_t end);
  void prefer_bare_names();

  KeywordFilter keywords_;
  PatternSearch patterns_;
  LabelCache labels_;
  TableReader tables_;
  Section section_;
  /// Asked names with a number for a word, such as `layer 2 loss`.
  std::vector<std::string> names_with_numbers_;
  /// The labels of a table's columns, while one row follows another.
  std::vector<const KnownLabel*> columns_;
  /// A line such as `Test accuracy:`, while only lone numbers follow it.
  std::string name_above_;
  /// The next text starts with a line of source that Python quotes.
  bool expects_source_ = false;

  const LogScanner::Sink* sink_ = nullptr;
  PrintedLine line_;
  Cursor cursor_;
  Heading section_heading_ = nullptr;
  const KnownLabel* previous_ = nullptr;
  /// The label after `previous_`, if the text bears it out.
  const KnownLabel* expected_ = nullptr;
  std::vector<PrintedValue> values_;
  std::vector<LooseValue> loose_values_;
  /// A bit for each finder whose very name is a label of this line.
  std::uint64_t bare_finders_ = 0;
};

}  // namespace sweepq
