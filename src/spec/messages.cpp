#include "spec/messages.h"

#include "base/utf8.h"

namespace sweepq {

std::string in_quotes(std::string_view text) {
  constexpr std::size_t widest = 80;
  constexpr std::size_t longest_character = 4;
  return "'" + shorten(printable(text.substr(0, (widest + 1) * longest_character)), widest) + "'";
}

std::string warning(const SourcePosition& where, std::string_view problem,
                    std::string_view advice) {
  return Error(where, problem, advice).what();
}

}  // namespace sweepq
