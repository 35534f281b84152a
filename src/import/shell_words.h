#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Shell text that other tools take as a list of words.

namespace sweepq {

/// Each word as it was written, with its quotes and substitutions.
std::vector<std::string> split_words(std::string_view line, const SourcePosition& where);

/// The word without its quotes and backslashes.
std::string unquote(std::string_view word);

}  // namespace sweepq
