#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace sweepq {

/// The user's text in a message: in quotes, on one line, and cut if it is long.
std::string in_quotes(std::string_view text);

/// Reads as an error does.
std::string warning(const SourcePosition& where, std::string_view problem, std::string_view advice);

}  // namespace sweepq
