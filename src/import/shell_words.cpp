#include "import/shell_words.h"

#include <cctype>

namespace sweepq {
namespace {

/// Follows one character that is not escaped. `awaited` has the ends of all that is open.
void follow(char c, char previous, std::string& awaited) {
  const char innermost = awaited.empty() ? '\0' : awaited.back();
  if (c == innermost) {
    awaited.pop_back();
  } else if (innermost == '\'') {
    return;
  } else if (c == '"' || c == '`' || (c == '\'' && innermost != '"')) {
    awaited += c;
  } else if (c == '(' && (previous == '$' || innermost == ')')) {
    awaited += ')';
  } else if (c == '{' && previous == '$') {
    awaited += '}';
  }
}

}  // namespace

std::vector<std::string> split_words(std::string_view line, const SourcePosition& where) {
  std::vector<std::string> words(1);
  std::string awaited;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '\\' && !awaited.ends_with('\'')) {
      const std::string_view escape = line.substr(at++, 2);
      words.back() += escape == "\\\n" ? "" : escape;
    } else if (awaited.empty() && std::isspace(static_cast<unsigned char>(c)) != 0) {
      words.emplace_back();
    } else {
      follow(c, at == 0 ? '\0' : line[at - 1], awaited);
      words.back() += c;
    }
  }
  if (!awaited.empty()) {
    throw Error(where, std::string("a closing ") + awaited.back() + " is missing", "add it");
  }
  std::erase(words, "");
  return words;
}

std::string unquote(std::string_view word) {
  constexpr std::string_view escapable_in_quotes = "\"\\$`";
  std::string text;
  char quote = '\0';
  for (std::size_t at = 0; at < word.size(); ++at) {
    const char c = word[at];
    const bool escapes =
        c == '\\' && at + 1 < word.size() &&
        (quote == '\0' ||
         (quote == '"' && escapable_in_quotes.find(word[at + 1]) != std::string_view::npos));
    if (escapes) {
      text += word[++at];
    } else if (c == quote) {
      quote = '\0';
    } else if (quote == '\0' && (c == '\'' || c == '"')) {
      quote = c;
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace sweepq
