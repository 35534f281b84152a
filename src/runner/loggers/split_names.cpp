#include "runner/loggers/split_names.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sweepq {

std::string split_named_in(std::string_view text) {
  std::string words = to_lower(text);
  std::ranges::replace_if(words, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  std::string found;
  for (const std::string_view word : split(words, ' ')) {
    if (is_listed(word, "train training val valid validation dev eval evaluation test testing")) {
      found = word;
    }
  }
  return found;
}

}  // namespace sweepq
