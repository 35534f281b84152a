#include "runner/printed/bars.h"

#include <charconv>
#include <cmath>

#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::array<int, 256> depth_changes = [] {
  std::array<int, 256> changes{};
  changes['('] = changes['['] = changes['{'] = 1;
  changes[')'] = changes[']'] = changes['}'] = -1;
  return changes;
}();

/// A block, or one of the horizontal lines that Rich draws.
bool starts_bar_glyph(std::string_view text) {
  return text.starts_with("\xE2\x96") || text.starts_with("━") || text.starts_with("╸") ||
         text.starts_with("──");
}

/// Not the border of a table's cell, as in `93%| 12 |`.
bool starts_tqdm_bar(std::string_view text) {
  if (!text.starts_with('|')) {
    return false;
  }
  const std::size_t blanks = is_digit(byte_at(text, 1)) ? 2 : 1;  // In ASCII, a tenth of a block.
  return starts_bar_glyph(text.substr(1)) || byte_at(text, 1) == '#' ||
         (byte_at(text, blanks) == ' ' && byte_at(text, after_blanks(text, blanks)) == '|');
}

/// tqdm draws no bar if it has no room: `100% 10/10 [00:02<00:00]`.
bool starts_count_and_timer(std::string_view line, std::size_t at) {
  const std::size_t slash = after_digits(line, at);
  return slash > at && byte_at(line, slash) == '/' &&
         starts_bar_timer(line, after_digits(line, slash + 1) + 1);
}

}  // namespace

bool is_before_bar(std::string_view line, const Figure& figure) {
  const bool is_percentage = figure.kind == Figure::Kind::percentage;
  if (is_percentage && figure.value != std::floor(figure.value)) {
    return starts_tqdm_bar(line.substr(figure.end));
  }
  const std::size_t at = after_blanks(line, figure.end);
  const std::string_view rest = line.substr(at);
  if (rest.starts_with('[')) {
    return (is_one_of(byte_at(rest, 1), "=.>#") && is_one_of(byte_at(rest, 2), "=.># ")) ||
           starts_bar_glyph(rest.substr(1)) || starts_bar_timer(line, at);
  }
  return starts_bar_glyph(rest) || (is_percentage && (starts_tqdm_bar(line.substr(figure.end)) ||
                                                      starts_count_and_timer(line, at)));
}

bool starts_bar_timer(std::string_view line, std::size_t at) {
  if (byte_at(line, at) != '[') {
    return false;
  }
  std::size_t end = after_digits(line, at + 1);
  int colons = 0;
  for (; colons < 2 && byte_at(line, end) == ':'; ++colons) {
    end = after_digits(line, end + 1);
  }
  return colons > 0 && (byte_at(line, end) == '<' ||
                        (byte_at(line, end) == ',' && byte_at(line, end + 1) == ' ' &&
                         !is_ascii_letter(byte_at(line, end + 2))));
}

std::optional<std::size_t> timer_of_tqdm_bar(std::string_view line, std::size_t at) {
  const std::size_t end =
      byte_at(line, at) == '|' ? line.find('|', at + 1) : std::string_view::npos;
  if (end == std::string_view::npos || !starts_count_and_timer(line, end + 2)) {
    return std::nullopt;
  }
  return line.find('[', end);
}

std::size_t after_times_and_rate(std::string_view line, std::size_t timer) {
  const auto end_of_field = [line](std::size_t at) {
    while (at < line.size() && line[at] != ',' && line[at] != ']') {
      ++at;
    }
    return at;
  };
  const std::size_t end = end_of_field(timer);
  const bool has_rate =
      byte_at(line, end) == ',' && is_digit(byte_at(line, after_blanks(line, end + 1)));
  return has_rate ? end_of_field(end + 1) : end;
}

std::optional<std::size_t> after_closing_bracket(std::string_view line, std::size_t at, int depth) {
  for (; at < line.size(); ++at) {
    depth += depth_changes[static_cast<unsigned char>(line[at])];
    if (depth == 0) {
      return at + 1;
    }
  }
  return std::nullopt;
}

std::optional<int> take_rank_prefix(std::string_view& line) {
  if (!line.starts_with('[')) {
    return std::nullopt;
  }
  std::size_t at = 1;
  while (is_ascii_letter(byte_at(line, at))) {
    ++at;
  }
  const std::string_view word = line.substr(1, at - 1);
  const bool is_mpi = word.empty() && byte_at(line, after_digits(line, 1)) == ',';
  if (is_mpi) {
    at = after_digits(line, 1) + 1;
  } else if (!equals_ignoring_case(word, "rank") && !equals_ignoring_case(word, "gpu") &&
             word != "default") {
    return std::nullopt;
  }
  int rank = 0;
  const auto [end, error] = std::from_chars(line.begin() + at, line.end(), rank);
  std::string_view rest(end, line.end());
  if (error != std::errc{} || !rest.starts_with(is_mpi ? "]<std" : "]")) {
    return std::nullopt;
  }
  rest.remove_prefix(is_mpi ? std::min(rest.size(), std::string_view("]<stdout>").size()) : 1);
  take_one_of(rest, ":");
  line = rest;
  return rank;
}

std::optional<double> leading_round(std::string_view line) {
  const std::size_t start = line.starts_with('[') ? 1 : 0;
  const std::size_t end = after_digits(line, start);
  if (end == start || byte_at(line, end) != (start == 1 ? ']' : ':') ||
      byte_at(line, end + 1) != '\t') {
    return std::nullopt;
  }
  return leading_number(line.substr(start));
}

}  // namespace sweepq
