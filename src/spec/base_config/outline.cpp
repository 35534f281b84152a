#include "spec/base_config/outline.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/units.h"
#include "base/utf8.h"

namespace sweepq {

std::string with_edits(std::string_view text, std::vector<TextEdit> edits) {
  std::ranges::sort(edits, {}, &TextEdit::begin);
  std::string edited;
  std::size_t done = 0;
  for (const TextEdit& edit : edits) {
    edited.append(text.substr(done, edit.begin - done)).append(edit.text);
    done = edit.end;
  }
  return edited.append(text.substr(done));
}

std::vector<std::size_t> character_offsets(std::string_view text) {
  std::vector<std::size_t> offsets{0};
  for (std::string_view rest = text; !rest.empty();) {
    take_code_point(rest);
    offsets.push_back(text.size() - rest.size());
  }
  return offsets;
}

ScalarType type_of_string(std::string_view text) {
  static const RE2 stand_in(R"(\?\?\?|\$\{[^{}]*\}|None)");
  if (RE2::FullMatch(text, stand_in)) {
    return ScalarType::unknown;
  }
  return parse_number(text) ? ScalarType::numeral : ScalarType::text;
}

}  // namespace sweepq
