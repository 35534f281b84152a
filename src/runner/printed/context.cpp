#include "runner/printed/context.h"

#include "base/text.h"
#include "runner/printed/labels.h"

namespace sweepq {
namespace {

bool is_measure(const Figure& figure) {
  return figure.kind == Figure::Kind::decimal || figure.kind == Figure::Kind::percentage;
}

/// The word that follows the blank at `end`, if there is one.
std::string_view word_after(std::string_view line, std::size_t end) {
  const bool has_one = byte_at(line, end) == ' ' && is_ascii_letter(byte_at(line, end + 1));
  return has_one ? line.substr(end + 1, after_word(line, end + 1) - end - 1) : std::string_view();
}

}  // namespace

std::string_view take_split_after(std::string_view line, Figure& figure) {
  const std::size_t start = figure.end + 2;
  if (byte_at(line, start - 1) != '(' || line[figure.end] != ' ') {
    return {};
  }
  const std::size_t end = after_word(line, start);
  const std::string_view word = line.substr(start, end - start);
  if (byte_at(line, end) != ')' || !is_data_split(kind_of_word(word))) {
    return {};
  }
  figure.end = end + 1;
  return word;
}

void take_outcome(std::string_view line, Figure& figure) {
  const std::size_t sign = after_blanks(line, figure.end);
  const bool is_fraction = figure.kind == Figure::Kind::fraction;
  for (const std::string_view link : {"->", "-->", "→", "="}) {
    const std::size_t start = after_blanks(line, sign + link.size());
    if ((link == "=") == is_fraction && line.substr(sign).starts_with(link) &&
        leading_number(line.substr(start))) {
      const Figure outcome = read_figure(line, start);
      figure = is_measure(outcome) ? outcome : figure;
      return;
    }
  }
}

std::string_view take_name_after(std::string_view line, Figure& figure) {
  constexpr int most_words = 3;
  constexpr std::size_t longest_phrase = 100;
  std::size_t end = figure.end;
  for (int count = 0; count < most_words; ++count) {
    const std::string_view word = word_after(line, end);
    if (word.empty()) {
      break;
    }
    end += 1 + word.size();
    const bool is_rate = count == 0 && (word.ends_with("/s") || word.ends_with("/sec"));
    const bool is_share = kind_of_word(word) == WordKind::share;
    if (!is_rate && !(is_measure(figure) && (is_share || word == "loss"))) {
      continue;
    }
    // The number may also be a time before `accuracy on the test set: 0.9`.
    const WordKind next = kind_of_word(word_after(line, end));
    const bool goes_on = next == WordKind::conjunction ||
                         (next == WordKind::preposition &&
                          (is_rate || line.substr(end, longest_phrase).find_first_of(":=") ==
                                          std::string_view::npos));
    if (goes_on || end == line.size() || is_one_of(line[end], ",;)]") || line.substr(end) == ".") {
      const std::string_view name = line.substr(figure.end + 1, end - figure.end - 1);
      figure.end = end;
      return name;
    }
  }
  return {};
}

std::string_view split_at_end_of(std::string_view line) {
  line = line.substr(0, line.find_last_not_of("]}'\" ") + 1);
  if (!is_ascii_letter(byte_at(line, line.size() - 1))) {
    return {};
  }
  const std::string_view before = line.substr(0, line.find_last_of("['\"= ") + 1);
  const std::string_view word = line.substr(before.size());
  const bool is_one = is_data_split(kind_of_word(word)) &&
                      (before.ends_with(" [") || ends_with_key_of_split(before));
  return is_one ? word : std::string_view();
}

bool has_further_item(std::string_view line, std::size_t end) {
  const std::size_t next = after_blanks(line, byte_at(line, end) == ',' ? end + 1 : end);
  return next > end && leading_number(line.substr(next));
}

bool has_only_numbers_after(std::string_view line, std::size_t end) {
  return line.find_first_not_of("0123456789.e-, ", end) == std::string_view::npos;
}

bool ends_in_words(std::string_view line, std::size_t end) {
  const char first = byte_at(line, end + 1);
  return byte_at(line, end) == ' ' && first >= 'a' && first <= 'z' &&
         find_figure(line, end) == line.size();
}

bool is_followed_by_count(std::string_view line, std::size_t end) {
  const std::string_view word = word_after(line, end);
  return kind_of_word(word) == WordKind::count && byte_at(line, end + 1 + word.size()) == ':';
}

bool is_lone_measure(std::string_view line) {
  line = trim(line);
  const std::size_t start = line.starts_with("tensor(") ? line.find('(') + 1 : 0;
  if (!leading_number(line.substr(start))) {
    return false;
  }
  const Figure figure = read_figure(line, start);
  return is_measure(figure) && (start > 0 || figure.end == line.size());
}

bool announces_source(std::string_view line) {
  const std::size_t file = line.find(".py");
  return file != std::string_view::npos &&
         (trim(line).starts_with("File \"") || line.find("Warning: ", file) < line.size());
}

}  // namespace sweepq
