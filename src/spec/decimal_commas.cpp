#include "spec/decimal_commas.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

/// `1,000` or `12,345,678`, with `mark` for the comma.
bool is_in_thousands(std::string_view text, char mark) {
  const auto groups = split(without_sign(text), mark);
  return groups.size() > 1 && groups[0].size() <= 3 && !groups[0].starts_with('0') &&
         std::ranges::all_of(groups, is_digits) &&
         std::ranges::all_of(std::span(groups).subspan(1),
                             [](std::string_view group) { return group.size() == 3; });
}

/// The cell's number with a decimal point, if the comma is the decimal mark.
std::optional<std::string> with_decimal_point(std::string_view cell) {
  const std::size_t comma = cell.find(',');
  std::string number(cell.substr(0, comma));
  if (is_in_thousands(number, '.')) {
    std::erase(number, '.');
  }
  if (!is_digits(without_sign(number))) {
    return std::nullopt;
  }
  if (comma == std::string_view::npos) {
    return number;
  }
  number += '.';
  number += cell.substr(comma + 1);
  return is_digits(cell.substr(comma + 1, 1)) && parse_number(number) ? std::optional(number)
                                                                      : std::nullopt;
}

}  // namespace

void DecimalCommas::Evidence::note(const std::string& cell, int line) {
  if (cell.find(',') == std::string::npos) {
    if (cell.find('.') == std::string::npos) {
      return;
    }
    if (!is_in_thousands(cell, '.')) {
      has_decimal_point = has_decimal_point || parse_number(cell);
    } else if (!dotted_thousands) {
      dotted_thousands = {cell, line};
    }
    return;
  }
  if (!with_decimal_point(cell)) {
    has_long_list = has_long_list || std::ranges::all_of(split(cell, ','), is_digits);
    return;
  }
  if (!comma_number) {
    comma_number = {cell, line};
  }
  const std::string_view digits = without_sign(cell);
  has_sure_fraction = has_sure_fraction || (digits.starts_with("0,0") && digits.size() > 3) ||
                      digits.find_first_of(".eE") != std::string_view::npos;
  has_likely_fraction = has_likely_fraction || digits.starts_with("0,");
  has_possible_fraction = has_possible_fraction || !is_in_thousands(cell, ',');
}

void DecimalCommas::Evidence::add(const Evidence& other) {
  has_sure_fraction = has_sure_fraction || other.has_sure_fraction;
  has_possible_fraction = has_possible_fraction || other.has_possible_fraction;
  has_decimal_point = has_decimal_point || other.has_decimal_point;
}

DecimalCommas::DecimalCommas(std::string source, std::vector<std::string> columns)
    : source_(std::move(source)), columns_(std::move(columns)), evidence_(columns_.size()) {}

void DecimalCommas::survey(const CsvRecord& record) {
  for (std::size_t i = 0; i < evidence_.size(); ++i) {
    evidence_[i].note(record.cells[i], record.line);
  }
}

void DecimalCommas::decide(char delimiter, std::optional<char> mark,
                           std::vector<std::string>& warnings) {
  Evidence file;
  for (const Evidence& column : evidence_) {
    file.add(column);
  }
  for (std::size_t i = 0; i < evidence_.size(); ++i) {
    const std::optional<Sighting>& first = evidence_[i].comma_number;
    const bool rewrites = mark ? mark == ',' : has_decimal_commas(evidence_[i], file, delimiter);
    if (rewrites) {
      columns_to_rewrite_.push_back(i);
    }
    if (first && !mark && !evidence_[i].has_long_list) {
      warnings.push_back(warning(
          {source_, first->line},
          in_quotes(first->cell) + " under " + in_quotes(columns_[i]) + " is read as " +
              (rewrites ? with_decimal_point(first->cell).value_or("") : "text, not as a number"),
          R"(set `decimal` under `rows` to "," or "." to say which is meant)"));
    }
  }
  for (const Evidence& column : evidence_) {
    if (!mark && !columns_to_rewrite_.empty() && column.dotted_thousands) {
      throw ambiguous(*column.dotted_thousands);
    }
  }
}

bool DecimalCommas::has_decimal_commas(const Evidence& column, const Evidence& file,
                                       char delimiter) const {
  if (!column.comma_number || column.has_long_list) {
    return false;
  }
  if (column.has_decimal_point) {
    throw ambiguous(*column.comma_number);
  }
  if (column.has_sure_fraction || (file.has_sure_fraction && !file.has_decimal_point)) {
    return true;
  }
  // Spreadsheets that write decimal commas seldom put commas between cells.
  if (delimiter == ',' && !column.has_likely_fraction) {
    return false;
  }
  if (delimiter != ',' &&
      (column.has_likely_fraction || (file.has_possible_fraction && !file.has_decimal_point))) {
    return true;
  }
  throw ambiguous(*column.comma_number);
}

Error DecimalCommas::ambiguous(const Sighting& sighting) const {
  return {
      {source_, sighting.line},
      "cannot tell whether the decimal mark is a comma or a point in " + in_quotes(sighting.cell),
      "write numbers like 0.5 and 1000, or say `rows: {file: FILE, decimal: \",\"}` "
      "(with \".\" cells stay as they are)"};
}

void DecimalCommas::rewrite(CsvRecord& record) const {
  for (const std::size_t column : columns_to_rewrite_) {
    if (auto number = with_decimal_point(record.cells[column])) {
      record.cells[column] = std::move(*number);
    }
  }
}

}  // namespace sweepq
