#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sweepq {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// Keeps empty pieces, so the result has one more piece than `text` has separators.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);

template <class Words = std::initializer_list<std::string_view>>
bool is_among(std::string_view word, const Words& words) {
  return std::find(std::begin(words), std::end(words), word) != std::end(words);
}

/// Whether `word` is one of the words in `list`, which has spaces between them.
bool is_listed(std::string_view word, std::string_view list);

/// "1 trial", "2 trials".
std::string count_of(long long count, std::string_view noun);

/// The user's text in a message: in quotes, on one line, and cut if it is long.
std::string in_quotes(std::string_view text);

/// One shell word that stands for exactly `text`. Plain words are left bare.
std::string shell_quote(std::string_view text);
std::string shell_join(std::span<const std::string> words);

/// Two hexadecimal digits for each byte, and back.
std::string bytes_to_hex(std::string_view bytes);
std::string hex_to_bytes(std::string_view hex);

/// The candidate that `word` is probably a misspelling of.
std::optional<std::string> nearest(std::string_view word, std::span<const std::string> candidates);

/// "did you mean 'x'?", or else a list of the candidates.
std::string suggest(std::string_view word, std::span<const std::string> candidates);

}  // namespace sweepq
