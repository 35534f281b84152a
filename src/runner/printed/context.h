#pragma once

// What the text after a number says about it.

#include <cstddef>
#include <string_view>

#include "runner/printed/numbers.h"
#include "runner/printed/words.h"

namespace sweepq {

/// Takes the `(val)` of `0.81 (val)`.
std::string_view take_split_after(std::string_view line, Figure& figure);

/// Replaces the figure by the last number of `0.79 -> 0.81` or `87/100 = 0.87`.
void take_outcome(std::string_view line, Figure& figure);
/// A quick test, which rules that out for most numbers.
inline bool may_have_outcome(std::string_view line, std::size_t end) {
  const std::size_t at = after_blanks(line, end);
  const char sign = byte_at(line, at);
  return sign == '=' || sign == '\xE2' || (sign == '-' && byte_at(line, at + 1) != ' ');
}

/// Takes the words of `87.1% test accuracy` or `4100 tokens/s`, if they name a usual metric.
std::string_view take_name_after(std::string_view line, Figure& figure);

/// The `val` of a line that ends in `[val]` or `"split": "val"}`.
std::string_view split_at_end_of(std::string_view line);

/// Whether another number follows, as in a list.
bool has_further_item(std::string_view line, std::size_t end);

bool has_only_numbers_after(std::string_view line, std::size_t end);

/// `Saved the loss 3 times` is a sentence, and `loss 3 reward 5` is not.
bool ends_in_words(std::string_view line, std::size_t end);

/// As in `10 epochs`.
bool is_followed_by_count(std::string_view line, std::size_t end);

/// Whether the line is just `0.87`, `87%` or `tensor(0.87)`.
bool is_lone_measure(std::string_view line);

/// Whether Python quotes a line of source after this one, in a traceback or a warning.
bool announces_source(std::string_view line);

}  // namespace sweepq
