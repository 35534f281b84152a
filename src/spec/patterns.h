#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace sweepq {

/// Throws unless RE2 takes the pattern. Returns how many groups it captures.
int check_regex(const std::string& pattern, const SourcePosition& where);

/// A regular expression, and a shell pattern, that match only `text`.
std::string regex_quote(std::string_view text);
std::string glob_quote(std::string_view text);

}  // namespace sweepq
