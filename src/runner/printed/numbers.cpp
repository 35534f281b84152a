#include "runner/printed/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::string_view unicode_minus = "−";

bool is_non_finite_word(std::string_view word) {
  return (word.size() == 3 || word.size() == 8) &&
         (equals_ignoring_case(word, "nan") || equals_ignoring_case(word, "inf") ||
          equals_ignoring_case(word, "infinity"));
}

bool starts_digits(std::string_view text, std::size_t at) {
  return is_digit(byte_at(text, byte_at(text, at) == '.' ? at + 1 : at));
}

/// Whether a comma and exactly three digits stand at `at`.
inline bool starts_thousands(std::string_view text, std::size_t at) {
  return byte_at(text, at) == ',' && after_digits(text, at + 1) == at + 4;
}

/// Any number without a sign, which is slower than the usual few digits.
Figure read_long_number(std::string_view text, std::size_t at) {
  Figure figure;
  const auto [end, error] = std::from_chars(text.begin() + at, text.end(), figure.value);
  figure.end = static_cast<std::size_t>(end - text.begin());
  const bool is_word = is_ascii_letter(byte_at(text, at));
  if (error == std::errc{} && !(is_word && is_word_byte(byte_at(text, figure.end)))) {
    figure.kind =
        after_digits(text, at) == figure.end ? Figure::Kind::integer : Figure::Kind::decimal;
  }
  return figure;
}

/// One with commas between thousands, and too many digits to add up.
Figure read_long_number_with_commas(std::string_view text, std::size_t start, std::size_t end) {
  std::string joined(text.substr(start, end - start));
  std::erase(joined, ',');
  return {Figure::Kind::decimal, read_long_number(joined, 0).value, 0, end};
}

inline Figure read_unsigned(std::string_view text, std::size_t start) {
  std::size_t at = start;
  std::uint64_t digits = 0;
  const auto take_run = [&] {
    const std::size_t from = std::exchange(at, take_digits(text, at, digits));
    return at - from;
  };
  std::size_t count = take_run();
  const bool has_commas = starts_thousands(text, at) && count <= 3 && digits != 0;
  while (has_commas && starts_thousands(text, at)) {
    ++at;
    count += take_run();
  }
  const bool has_point = byte_at(text, at) == '.';
  at += has_point ? 1 : 0;
  const std::size_t decimals = has_point ? take_run() : 0;
  count += decimals;
  if (count == 0 || count >= powers_of_ten.size() || lower_byte(byte_at(text, at)) == 'e') {
    return has_commas ? read_long_number_with_commas(text, start, at)
                      : read_long_number(text, start);
  }
  const auto whole = static_cast<double>(static_cast<std::int64_t>(digits));
  return has_point ? Figure{Figure::Kind::decimal, whole / powers_of_ten.at(decimals), 0, at}
                   : Figure{Figure::Kind::integer, whole, 0, at};
}

inline std::size_t length_of_sign(std::string_view text, std::size_t at) {
  const char first = byte_at(text, at);
  if (first == '-' || first == '+') {
    return 1;
  }
  return first == unicode_minus[0] && text.substr(at).starts_with(unicode_minus) ? 3 : 0;
}

Figure read_signed(std::string_view text, std::size_t at) {
  const std::size_t sign = length_of_sign(text, at);
  Figure figure = read_unsigned(text, at + sign);
  if (sign > 0 && text[at] != '+') {
    figure.value = -figure.value;
  }
  return figure;
}

bool is_version_or_time(std::string_view text, std::size_t end) {
  return (byte_at(text, end) == '.' || byte_at(text, end) == ':') &&
         is_digit(byte_at(text, end + 1));
}

/// Python prints a duration as `0:02:07.21`. A time of day has two digits for the hour.
bool take_duration(std::string_view line, std::size_t start, Figure& figure) {
  if (figure.end != start + 1 || line[figure.end] != ':' ||
      after_digits(line, start + 2) != start + 4 || byte_at(line, start + 4) != ':' ||
      after_digits(line, start + 5) != start + 7) {
    return false;
  }
  const Figure seconds = read_unsigned(line, start + 5);
  const double minutes = (figure.value * 60) + read_unsigned(line, start + 2).value;
  figure = {Figure::Kind::with_unit, (minutes * 60) + seconds.value, 0, seconds.end};
  return true;
}

/// As in `model-acc=0.93-v1.ckpt`.
bool is_in_file_name(std::string_view line, std::size_t end) {
  constexpr std::size_t longest_rest = 64;
  const std::string_view rest = line.substr(end - 1, longest_rest);
  for (std::size_t at = 0; at < rest.size() && !is_one_of(rest[at], " \t,:"); ++at) {
    if (rest[at] == '.' && byte_at(rest, at + 1) >= 'a' && byte_at(rest, at + 1) <= 'z') {
      return true;
    }
  }
  return false;
}

void take_total(std::string_view line, std::size_t slash, Figure& figure) {
  const std::size_t start = after_blanks(line, slash + 1);
  if (is_digit(byte_at(line, start))) {
    const Figure total = read_unsigned(line, start);
    figure = {Figure::Kind::fraction, figure.value, total.value, total.end};
  } else if (slash == figure.end && is_word_byte(byte_at(line, slash + 1))) {  // `12/s`
    figure = {Figure::Kind::with_unit, figure.value, 0, after_word(line, slash + 1)};
  }
}

double factor_of_unit(std::string_view unit, Figure::Kind kind) {
  if (unit == "k" || unit == "K") {
    return 1e3;
  }
  if (unit == "M") {
    return 1e6;
  }
  return unit == "G" || (unit == "B" && kind == Figure::Kind::decimal) ? 1e9 : 1;  // Not bytes.
}

/// `1m 30s` and `1h2m3s` are one duration.
void take_smaller_units(std::string_view line, std::size_t unit, Figure& figure) {
  constexpr std::string_view units = "hms";
  double sum = 0;
  double part = figure.value;
  for (std::size_t index = units.find(line[unit]); index < 2; ++index) {
    const std::size_t start = after_blanks(line, unit + 1);
    const Figure next = is_digit(byte_at(line, start)) ? read_unsigned(line, start) : Figure{};
    if (next.kind == Figure::Kind::other || byte_at(line, next.end) != units[index + 1] ||
        is_ascii_letter(byte_at(line, next.end + 1))) {
      return;
    }
    sum = (sum + part) * 60;
    part = next.value;
    unit = next.end;
    figure.value = (sum + part) * (index == 0 ? 60 : 1);
    figure.end = std::max(figure.end, unit + 1);
  }
}

void take_unit(std::string_view line, Figure& figure) {
  const std::size_t start = figure.end;
  figure.end = after_word(line, start);
  const std::string_view unit = line.substr(start, figure.end - start);
  const std::size_t after_quote =
      figure.end + (is_one_of(byte_at(line, figure.end), "'\"") ? 1 : 0);
  const bool is_name = is_one_of(byte_at(line, after_quote), ":=");
  if (figure.kind == Figure::Kind::integer && is_name) {
    figure.kind = Figure::Kind::word;
  } else if (unit.starts_with('_') || is_in_file_name(line, start)) {
    figure.kind = Figure::Kind::other;
  } else {
    figure.value *= factor_of_unit(unit, figure.kind);
    figure.kind = Figure::Kind::with_unit;
    take_smaller_units(line, start, figure);
  }
}

/// What follows is `-`, `.` or `:`, and then a word or a number.
void take_joined_text(std::string_view line, std::size_t start, Figure& figure) {
  const char joint = line[figure.end];
  const bool is_integer = figure.kind == Figure::Kind::integer;
  const bool has_digit = is_digit(line[figure.end + 1]);
  if (take_duration(line, start, figure)) {
    return;
  }
  if (is_version_or_time(line, figure.end) || (is_integer && has_digit)) {
    figure.kind = Figure::Kind::other;
    while (is_digit(byte_at(line, figure.end)) || (is_one_of(byte_at(line, figure.end), "-.:") &&
                                                   is_digit(byte_at(line, figure.end + 1)))) {
      ++figure.end;
    }
  } else if (joint != ':' && (is_integer || is_in_file_name(line, figure.end))) {
    figure.kind = is_integer ? Figure::Kind::word : Figure::Kind::other;
    figure.end = after_word(line, figure.end);
  }
}

/// `0,93`. With any other number before it, the comma may as well be that of a list.
void take_decimal_comma(std::string_view line, Figure& figure) {
  const std::size_t end = after_digits(line, figure.end + 1);
  if (end > figure.end + 2 && !is_one_of(byte_at(line, end), ".,])")) {
    const std::string decimal =
        "0." + std::string(line.substr(figure.end + 1, end - figure.end - 1));
    figure = {Figure::Kind::decimal, read_unsigned(decimal, 0).value, 0, end};
  }
}

/// In a word such as `Epoch-3` or `epoch3`. Otherwise `end`.
std::size_t start_of_epoch_number(std::string_view line, std::size_t start, std::size_t end) {
  constexpr std::string_view epoch = "epoch";
  const std::size_t joint = start + epoch.size();
  const std::size_t number =
      byte_at(line, joint) == '-' || byte_at(line, joint) == '_' ? joint + 1 : joint;
  const bool is_one = number < end &&
                      equals_ignoring_case(line.substr(start, epoch.size()), epoch) &&
                      after_digits(line, number) == end;
  return is_one ? number : end;
}

std::size_t after_path(std::string_view line, std::size_t at) {
  while (at < line.size() && !is_one_of(line[at], " \t'\"")) {
    ++at;
  }
  return at;
}

bool starts_path(std::string_view line, std::size_t slash) {
  return is_ascii_letter(byte_at(line, slash + 1)) &&
         (slash == 0 || is_one_of(line[slash - 1], " '\"."));
}

std::size_t after_path_or_symbol(std::string_view line, std::size_t at) {
  return line[at] == '/' && starts_path(line, at) ? after_path(line, at) : after_symbol(line, at);
}

}  // namespace

std::optional<double> leading_number(std::string_view text) {
  const Figure figure = read_signed(text, 0);
  if (figure.kind == Figure::Kind::other || is_version_or_time(text, figure.end)) {
    return std::nullopt;
  }
  return figure.value;
}

std::size_t find_figure(std::string_view line, std::size_t from) {
  std::size_t at = from;
  while (at < line.size()) {
    const char c = line[at];
    if (is_digit(c)) {
      return at;
    }
    if (c == ' ') {
      ++at;
    } else if (is_word_byte(c)) {
      const std::size_t end = after_word(line, at);
      if (is_non_finite_word(line.substr(at, end - at))) {
        return byte_at(line, at - 1) == '-' && at > from ? at - 1 : at;
      }
      const std::size_t number =
          is_digit(line[end - 1]) ? start_of_epoch_number(line, at, end) : end;
      if (number < end) {
        return number;
      }
      at = end;
    } else if (starts_digits(line, at + length_of_sign(line, at)) && byte_at(line, at - 1) != '.') {
      return at;
    } else {
      at = after_path_or_symbol(line, at);
    }
  }
  return line.size();
}

Figure read_any_figure(std::string_view line, std::size_t at) {
  Figure figure = is_digit(line[at]) ? read_unsigned(line, at) : read_signed(line, at);
  if (figure.kind == Figure::Kind::other) {
    figure.end = std::max(figure.end, at + 1);
    return figure;
  }
  const char next = byte_at(line, figure.end);
  const char second = byte_at(line, figure.end + 1);
  if ((next == ' ' && second != '/') || next == '\0') {
    return figure;
  }
  if (next == '%') {
    figure = {Figure::Kind::percentage, figure.value, 0, figure.end + 1};
  } else if (next == '/' || next == ' ') {
    take_total(line, figure.end + (next == ' ' ? 1 : 0), figure);
  } else if (is_ascii_letter(next) || next == '_') {
    take_unit(line, figure);
  } else if ((next == '-' || next == '.' || next == ':') && is_word_byte(second)) {
    take_joined_text(line, at, figure);
  } else if (next == ',' && figure.end == at + 1 && line[at] == '0') {
    take_decimal_comma(line, figure);
  }
  return figure;
}

bool take_running_mean(std::string_view line, bool is_in_loop, Figure& figure) {
  const std::size_t bracket = after_blanks(line, figure.end);
  if (byte_at(line, bracket) != '(') {
    return false;
  }
  std::size_t at = after_blanks(line, bracket + 1);
  const std::string_view word = line.substr(at, after_word(line, at) - at);
  const bool is_named = equals_ignoring_case(word, "avg") || equals_ignoring_case(word, "mean");
  if (is_named) {
    at += word.size();
    at = after_blanks(line, is_one_of(byte_at(line, at), ":=") ? at + 1 : at);
  }
  if (at == line.size()) {
    return false;
  }
  const Figure mean = read_figure(line, at);
  const double ratio = mean.value / figure.value;
  const bool is_error_rate = std::abs(figure.value + mean.value - 100) < 1e-6;
  const bool is_alike =
      (ratio >= 0.5 && ratio <= 2 && !is_error_rate) || !std::isfinite(mean.value);
  const bool is_measured =
      mean.kind != Figure::Kind::integer && mean.kind != Figure::Kind::fraction;
  if (mean.kind != figure.kind || !is_measured || byte_at(line, mean.end) != ')' ||
      !(is_named || is_in_loop || is_alike)) {
    return false;
  }
  figure.value = mean.value;
  figure.end = mean.end + 1;
  return true;
}

}  // namespace sweepq
