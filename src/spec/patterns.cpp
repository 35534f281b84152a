#include "spec/patterns.h"

#include <re2/re2.h>

#include "base/characters.h"
#include "base/utf8.h"
#include "spec/messages.h"

namespace sweepq {

int check_regex(const std::string& pattern, const SourcePosition& where) {
  const RE2 regex(pattern, RE2::Quiet);
  if (regex.ok()) {
    return regex.NumberOfCapturingGroups();
  }
  const bool needs_backtracking = regex.error_code() == RE2::ErrorBadPerlOp ||
                                  regex.error_code() == RE2::ErrorBadNamedCapture ||
                                  regex.error_code() == RE2::ErrorBadEscape;
  throw Error(where, "bad pattern " + in_quotes(pattern) + ": " + printable(regex.error()),
              needs_backtracking ? "use RE2's syntax, which has no look-around or back-references"
                                 : "put a backslash before a character that is meant literally");
}

std::string regex_quote(std::string_view text) {
  return RE2::QuoteMeta({text.data(), text.size()});
}

std::string glob_quote(std::string_view text) {
  return with_backslashes(text, "*?[]\\");
}

}  // namespace sweepq
