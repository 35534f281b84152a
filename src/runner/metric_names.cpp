#include "runner/metric_names.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runner/printed/words.h"

namespace sweepq {
namespace {

bool is_name_joint(char c) {
  return c == ' ' || c == '_' || c == '/' || c == '-' || c == '.' || c == ':' || c == '@';
}

std::string_view without_last_joints(std::string_view text) {
  while (!text.empty() && is_name_joint(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

/// Removes the last word of `text`, and gives it without the brackets or the colon round it.
std::string_view take_last_word(std::string_view& text) {
  const std::size_t blank = text.rfind(' ');
  std::string_view word = text.substr(blank + 1);
  text = text.substr(0, blank == std::string_view::npos ? 0 : blank);
  take_one_of(word, "([");
  return !word.empty() && is_one_of(word.back(), ")]:") ? word.substr(0, word.size() - 1) : word;
}

/// `val`, `valid` and `validation` are the same data. `valid_0's` and `valid_1's` are not.
std::string_view stem_of(std::string_view word) {
  const bool has_synonyms =
      is_data_split(kind_of_word(word)) && std::ranges::all_of(word, is_ascii_letter);
  return has_synonyms ? word.substr(0, 3) : word;
}

bool is_same_split(std::string_view asked, std::string_view word) {
  const std::string_view stem = stem_of(asked);
  return is_data_split(kind_of_word(asked)) && is_data_split(kind_of_word(word)) &&
         equals_ignoring_case(stem, stem == asked && stem.size() > 3 ? word : word.substr(0, 3));
}

/// Compares an asked name with the end of a series' name, and sums up the words that are left over.
class NameComparison {
 public:
  explicit NameComparison(std::string_view asked) : asked_(asked), left_(asked) {}

  /// `tail` is what follows the main part of the name, such as ` on the test set`.
  NameMatch compare(std::string_view head, std::string_view tail) {
    const bool is_literal = head.ends_with(asked_);
    if (!take_common_end(head)) {
      return {};
    }
    while (!left_.empty() && !head.empty()) {
      if (!take_earlier_words(head)) {
        return {};
      }
    }
    if (is_word_character(byte_at(head, head.size() - 1)) || head.ends_with(" from ") ||
        (!head.empty() && head.back() != ' ' && is_name_joint(head.back()))) {
      return {};
    }
    note_all(tail);
    note_all(head);
    return left_.empty() ? NameMatch{fit(is_literal), std::move(qualifiers_)} : NameMatch{};
  }

 private:
  /// Removes what both end with, in whole words. `top1` and `ValLoss` need no joint.
  bool take_common_end(std::string_view& series) {
    std::string_view left = left_;
    std::string_view rest = series;
    bool is_taken = false;
    bool case_differs = false;
    while (!left.empty() && !rest.empty() && lower_byte(left.back()) == lower_byte(rest.back())) {
      const char first = rest.back();
      case_differs = case_differs || left.back() != rest.back();
      left.remove_suffix(1);
      rest.remove_suffix(1);
      const std::string_view next_left = without_last_joints(left);
      const std::string_view next_rest = without_last_joints(rest);
      const bool is_left_jointed = next_left.size() < left.size();
      if (left.empty() || (is_left_jointed && (rest.empty() || rest.back() == ' '))) {
        left_ = left;
        series = rest;
        case_differs_ = case_differs_ || case_differs;
        is_taken = true;
      }
      const char before = byte_at(next_rest, next_rest.size() - 1);
      const bool starts_word = is_digit(first)
                                   ? is_ascii_letter(before)
                                   : is_left_jointed && first != lower_byte(first) && before >= 'a';
      if (!next_left.empty() &&
          (is_left_jointed == (next_rest.size() < rest.size()) || starts_word)) {
        left = next_left;
        rest = next_rest;
      }
    }
    return is_taken;
  }

  /// So `test_loss` fits `Test set: Average loss`, and `val_loss` fits `Validation loss`.
  bool take_earlier_words(std::string_view& series) {
    left_ = without_last_joints(left_);
    series = without_last_joints(series);
    if (left_.empty() || take_common_end(series)) {
      return true;
    }
    const std::string_view word = take_last_word(series);
    series = {series.data(), series.empty() ? 0 : series.size() + 1};  // With its blank.
    const WordKind kind = kind_of_word(word);
    const bool is_passed = kind == WordKind::filler || kind == WordKind::running;
    if (!is_passed && !is_same_split(left_, word)) {
      return false;
    }
    note(word);
    return true;
  }

  void note_all(std::string_view words) {
    while (!words.empty()) {
      note(take_last_word(words));
    }
  }

  void note(std::string_view word) {
    if (!left_.empty() && is_same_split(without_last_joints(left_), word)) {
      left_ = {};
      if (std::ranges::none_of(word, is_digit)) {
        return;
      }
    }
    const WordKind kind = kind_of_word(word);
    const bool is_counted =
        std::exchange(is_before_count_, kind == WordKind::count) && is_digit(byte_at(word, 0));
    if (word.empty() || is_counted || kind == WordKind::count || kind == WordKind::filler ||
        kind == WordKind::preposition || kind == WordKind::epoch) {
      return;
    }
    (kind == WordKind::evaluation ? has_evaluation_ : has_other_) = true;
    qualifiers_ += qualifiers_.empty() ? "" : " ";
    std::ranges::transform(stem_of(word), std::back_inserter(qualifiers_), lower_byte);
  }

  Fit fit(bool is_literal) const {
    if (qualifiers_.empty()) {
      return is_literal ? Fit::exact : Fit::respelled;
    }
    if (case_differs_ && std::ranges::any_of(asked_, [](char c) { return c != lower_byte(c); })) {
      return Fit::other_case;
    }
    if (has_other_) {
      return has_evaluation_ ? Fit::qualified_evaluation : Fit::qualified;
    }
    return is_literal ? Fit::evaluation : Fit::respelled_evaluation;
  }

  std::string_view asked_;
  /// The start of the asked name, which is still to be found.
  std::string_view left_;
  std::string qualifiers_;
  bool case_differs_ = false;
  bool is_before_count_ = false;
  bool has_evaluation_ = false;
  bool has_other_ = false;
};

/// Where the main part ends in `loss (train)` or `Test: accuracy of the network`.
std::size_t start_of_tail(std::string_view series) {
  const std::size_t colon = series.rfind(": ");
  const std::size_t start = colon == std::string_view::npos ? 0 : colon + 2;
  for (std::size_t at = start + 1; at < series.size(); ++at) {
    if (series[at] == '(' || series[at] == '[') {
      return series[at - 1] == ' ' ? at - 1 : at;
    }
    if (series[at] == ' ' && is_word_byte(byte_at(series, at + 1)) &&
        kind_of_word(series.substr(at + 1, after_word(series, at + 1) - at - 1)) ==
            WordKind::preposition) {
      return at;
    }
  }
  return series.size();
}

/// `val/loss` for `loss/val`, and `train loss` for `loss train`. Otherwise empty.
std::string with_split_first(std::string_view series) {
  const std::size_t joint = series.find_last_of(" _/");
  if (joint == std::string_view::npos || !is_data_split(kind_of_word(series.substr(joint + 1)))) {
    return {};
  }
  return std::string(series.substr(joint + 1)).append(1, series[joint]).append(series, 0, joint);
}

}  // namespace

NameMatch match_name(std::string_view asked, std::string_view series) {
  if (asked == series) {
    return {Fit::exact, ""};
  }
  NameMatch match = NameComparison(asked).compare(series, "");
  if (match.fit == Fit::none) {
    if (const std::size_t tail = start_of_tail(series); tail < series.size()) {
      match = NameComparison(asked).compare(series.substr(0, tail), series.substr(tail));
    } else if (const std::string turned = with_split_first(series); !turned.empty()) {
      match = NameComparison(asked).compare(turned, "");
      match.fit = match.fit == Fit::exact ? Fit::respelled : match.fit;
    }
  }
  return match;
}

std::string_view keyword_of(std::string_view asked) {
  const auto is_letter = [](char c) { return is_word_byte(c) && !is_digit(c) && c != '_'; };
  const auto backwards = std::views::reverse(asked);
  const auto last = std::ranges::find_if(backwards, is_letter);
  return {std::find_if_not(last, backwards.end(), is_letter).base(), last.base()};
}

}  // namespace sweepq
