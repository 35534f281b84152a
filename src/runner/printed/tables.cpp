#include "runner/printed/tables.h"

#include <algorithm>
#include <new>
#include <ranges>

#include "base/text.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::size_t widest_table = 1024;
constexpr std::size_t most_columns = 100;
constexpr int most_lines_between_rows = 100;

std::size_t length_of_border(std::string_view line, std::size_t at) {
  if (line[at] != '\xE2') {
    return line[at] == '|' ? 1 : 0;
  }
  const std::string_view sign = line.substr(at, 3);
  return sign == "│" || sign == "┃" || sign == "║" ? 3 : 0;
}

bool has_border(std::string_view line) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (length_of_border(line, at) > 0) {
      return true;
    }
  }
  return false;
}

/// Of kind `other` unless the cell is a number. A deviation may follow it, after a blank or `±`.
Figure figure_in_cell(std::string_view cell) {
  if (cell.empty() || find_figure(cell, 0) != 0) {
    return {};
  }
  const Figure figure = read_figure(cell, 0);
  const bool is_alone = !is_word_byte(byte_at(cell, after_blanks(cell, figure.end)));
  return is_alone && figure.kind != Figure::Kind::word ? figure : Figure{};
}

bool is_text_cell(std::string_view cell) {
  return !cell.empty() && !is_digit(cell[0]) && is_word_byte(cell[0]) && cell != "None" &&
         cell != "No log" && cell != "N/A" && find_figure(cell, 0) != 0;
}

std::string_view without_colon(const std::string& column) {
  return std::string_view(column).substr(0, column.size() - 1);
}

/// Ultralytics prints `Box(P  R  mAP50  mAP50-95)`, and may go on with `Mask(P  R  mAP50 ...`. A
/// name that comes twice gets its group before it.
std::vector<std::string> names_of_columns(std::span<const std::string_view> texts) {
  std::vector<std::string> names;
  std::string group;
  for (const std::string_view text : texts) {
    const std::size_t bracket = text.find('(');
    const bool closes = text.ends_with(')') && bracket == std::string_view::npos;
    const bool is_twice = std::ranges::count(texts, text) > 1;
    names.push_back(
        std::string(is_twice ? group : "").append(text.substr(0, text.size() - (closes ? 1 : 0))));
    if (closes || (bracket != std::string_view::npos && !text.ends_with(')'))) {
      group = closes ? "" : std::string(text.substr(0, bracket)) + ' ';
    }
  }
  return names;
}

}  // namespace

void TableReader::take_line_without_numbers(std::string_view line) {
  if (line.size() > widest_table) {
    take_other_line();
  } else if (std::ranges::any_of(line, is_ascii_letter)) {  // A rule or an empty line ends nothing.
    take_other_line();
    candidate_ = line;
  }
}

std::span<const TableCell> TableReader::take_line_with_numbers(std::string_view line) {
  if (line.size() <= widest_table && (adopt_candidate(line) || read_row(line, header_))) {
    candidate_.clear();
    lines_since_row_ = 0;
    return cells_;
  }
  take_other_line();
  return {};
}

void TableReader::take_other_line() {
  candidate_.clear();
  if (!header_.columns.empty() && ++lines_since_row_ > most_lines_between_rows) {
    header_ = {};
  }
}

void TableReader::split_cells(std::string_view line, Delimiter delimiter,
                              std::vector<std::string_view>& cells) {
  cells.clear();
  const bool keeps_empty = delimiter == Delimiter::border || delimiter == Delimiter::comma;
  const auto length_of_delimiter = [&](std::size_t at) -> std::size_t {
    if (keeps_empty) {
      const std::size_t comma = line[at] == ',' ? 1 : 0;
      return delimiter == Delimiter::border ? length_of_border(line, at) : comma;
    }
    const bool is_gap =
        is_blank_byte(line[at]) &&
        (delimiter == Delimiter::blank || line[at] == '\t' || is_blank_byte(byte_at(line, at + 1)));
    return is_gap ? after_blanks(line, at) - at : 0;
  };
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t start = after_blanks(line, at);
    std::size_t length = 0;
    for (at = start; at < line.size() && (length = length_of_delimiter(at)) == 0; ++at) {
    }
    std::size_t end = at;
    while (end > start && is_blank_byte(line[end - 1])) {
      --end;
    }
    if (end > start || (keeps_empty && length > 0)) {
      cells.push_back(line.substr(start, end - start));
    }
    at += length;
  }
}

TableReader::Header TableReader::header_of(Delimiter delimiter) {
  Header header{.delimiter = delimiter};
  split_cells(candidate_, delimiter, texts_);
  if (texts_.size() < 2 || texts_.size() > most_columns) {
    return header;
  }
  for (const std::string_view text : texts_) {
    const auto start = static_cast<std::size_t>(text.data() - candidate_.data());
    header.places.emplace_back(start, start + text.size());
  }
  for (const std::string& text : names_of_columns(texts_)) {
    const WordKind kind = kind_of_word(text);
    header.has_counter = header.has_counter || kind == WordKind::epoch || kind == WordKind::step;
    header.has_value_column = header.has_value_column || equals_ignoring_case(text, "value");
    header.columns.emplace_back(text).push_back(':');
  }
  std::erase(texts_, std::string_view());
  header.compares_columns =
      texts_.size() > 2 && !header.has_value_column && equals_ignoring_case(texts_[0], "metric");
  return header;
}

bool TableReader::read_numbers(std::string_view row) {
  if (!header_.has_counter || row.size() > widest_table) {
    return false;  // A number may then be the name of its row.
  }
  const char delimiter = header_.delimiter == Delimiter::comma ? ',' : '|';
  const auto after_delimiter = [&](std::size_t at) {
    at = after_blanks(row, at);
    return byte_at(row, at) == delimiter ? after_blanks(row, at + 1) : at;
  };
  cells_.clear();
  std::size_t at = after_delimiter(0);
  for (const std::string& column : header_.columns) {
    if (column == ":") {
      continue;  // It is before the first border.
    }
    if (!is_digit(byte_at(row, at))) {
      return false;
    }
    TableCell& cell = cells_.emplace_back();
    cell.label = column;
    // It is made in place, since copying it would take as long as reading it.
    const Figure& figure = *new (&cell.figure) Figure(
        read_figure(delimiter == ',' ? row.substr(0, row.find(',', at)) : row, at));
    at = after_delimiter(figure.end);
    if (figure.kind == Figure::Kind::word || (at == figure.end && at < row.size())) {
      return false;
    }
  }
  lines_since_row_ = at == row.size() ? 0 : lines_since_row_;
  return at == row.size();
}

bool TableReader::adopt_candidate(std::string_view row) {
  if (candidate_.empty()) {
    return false;
  }
  const auto adopt = [&](Delimiter delimiter) {
    Header header = header_of(delimiter);
    if (!read_row(row, header)) {
      return false;
    }
    header_ = std::move(header);  // The cells' texts stay where they are.
    return true;
  };
  if (has_border(candidate_)) {
    return adopt(Delimiter::border);
  }
  if (candidate_.find(',') != std::string::npos) {
    return adopt(Delimiter::comma);
  }
  // A name may have a blank in it, but a long name may also leave just one before the next.
  split_cells(row, Delimiter::blank, texts_);
  const std::size_t row_size = texts_.size();
  split_cells(candidate_, Delimiter::blank, texts_);
  const bool has_name_for_each = texts_.size() == row_size && !is_text_cell(trim(row));
  return has_name_for_each ? adopt(Delimiter::blank) : adopt(Delimiter::wide_gap);
}

bool TableReader::read_row(std::string_view row, const Header& header) {
  if (header.columns.empty()) {
    return false;
  }
  const bool is_by_blanks =
      header.delimiter == Delimiter::blank || header.delimiter == Delimiter::wide_gap;
  split_cells(row, is_by_blanks ? Delimiter::blank : header.delimiter, texts_);
  if (is_by_blanks) {
    if (!align_by_blanks(header) && !align_by_places(row, header)) {
      return false;
    }
  } else if (texts_.size() == header.columns.size()) {
    name_row(header);
  } else {
    return false;
  }
  cells_.clear();
  row_labels_.clear();
  for (std::size_t column = 0; column < texts_.size(); ++column) {
    add_cell(header, column);
  }
  return !cells_.empty();
}

/// Leaves a text for each column. Words may only lead a row, and then they are its name.
bool TableReader::align_by_blanks(const Header& header) {
  if (!texts_.empty() && texts_.back() == "*") {  // It marks the best row so far.
    texts_.pop_back();
  }
  if (texts_.size() == header.columns.size() + 1 && is_digit(texts_[0][0]) &&
      is_text_cell(texts_[1])) {
    texts_.erase(texts_.begin());  // It is an index of pandas.
  }
  const auto first_number = std::ranges::find_if_not(texts_, is_text_cell);
  if (std::any_of(first_number, texts_.end(), is_text_cell)) {
    return false;
  }
  const auto numbers = static_cast<std::size_t>(texts_.end() - first_number);
  const std::size_t columns = header.columns.size();
  if (texts_.size() == columns && (numbers > 1 || lines_since_row_ == 0 || !candidate_.empty())) {
    name_row(header);
    return true;
  }
  // The name has several words, or it has no column, as an index has none in pandas.
  const std::size_t values = std::min(numbers, columns);
  const bool is_named = texts_.size() > columns && numbers + 1 >= columns && numbers <= columns + 1;
  if (header.delimiter == Delimiter::blank || !is_named || values < 2) {
    return false;
  }
  const auto name_end = texts_.end() - static_cast<std::ptrdiff_t>(values);
  row_name_.assign(texts_.front().begin(),
                   header.has_counter ? texts_.front().begin() : name_end[-1].end());
  texts_.erase(texts_.begin(), name_end);
  texts_.insert(texts_.begin(), columns - values, std::string_view());
  return true;
}

/// For the row of an epoch that has empty cells. Each of its texts must lie under one name.
bool TableReader::align_by_places(std::string_view row, const Header& header) {
  if (!header.has_counter || texts_.size() < 2 || std::ranges::any_of(texts_, is_text_cell)) {
    return false;
  }
  std::vector<std::string_view> aligned(header.columns.size());
  for (const std::string_view text : texts_) {
    const auto start = static_cast<std::size_t>(text.data() - row.data());
    const auto is_above = [&](const std::pair<std::size_t, std::size_t>& place) {
      return place.first < start + text.size() && start < place.second;
    };
    const auto column = std::ranges::find_if(header.places, is_above) - header.places.begin();
    if (std::ranges::count_if(header.places, is_above) != 1 || !aligned[column].empty()) {
      return false;
    }
    aligned[column] = text;
  }
  texts_ = std::move(aligned);
  row_name_.clear();
  return !texts_[0].empty();
}

/// Rows of successive epochs are one series, unless they say which data they are of.
void TableReader::name_row(const Header& header) {
  if (header.has_value_column && texts_[0].empty() && texts_[1].empty()) {
    return;  // It is a further metric of the row above.
  }
  for (std::size_t column = 0; column < texts_.size(); ++column) {
    const std::string_view text = texts_[column];
    const bool is_name =
        header.has_counter
            ? is_text_cell(text) && is_data_split(kind_of_word(text))
            : is_text_cell(text) ||
                  kind_of_word(without_colon(header.columns[column])) == WordKind::index;
    if (is_name) {
      row_name_ = text;
      return;
    }
  }
  row_name_.clear();
}

void TableReader::add_cell(const Header& header, std::size_t column) {
  const Figure figure = figure_in_cell(texts_[column]);
  if (figure.kind == Figure::Kind::other) {
    return;
  }
  const std::string_view name = without_colon(header.columns[column]);
  if (row_name_.empty()) {
    cells_.push_back({"", header.columns[column], figure});
  } else if (header.compares_columns || is_data_split(kind_of_word(name))) {
    // `| acc | 0.9 | 0.8 |` under `| | train | val |`
    cells_.push_back({name, row_labels_.emplace_back(row_name_ + ':'), figure});
  } else if (equals_ignoring_case(name, "value")) {  // `| task | acc | 0.9 |`
    const auto before = std::views::reverse(std::span(texts_).first(column));
    const auto metric = std::ranges::find_if(before, is_text_cell);
    const std::string label(metric == before.end() ? row_name_ : *metric);
    cells_.push_back({label == row_name_ ? std::string_view() : row_name_,
                      row_labels_.emplace_back(label + ':'), figure});
  } else {
    cells_.push_back({row_name_, header.columns[column], figure});
  }
}

}  // namespace sweepq
