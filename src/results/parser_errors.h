#pragma once

#include <string>

#include "base/files.h"

namespace sweepq {

/// A parser that refuses its arguments speaks of the command line, which the user never typed. This
/// says what to change in the sweep. Empty if the log does not end in such a refusal. `params` are
/// the trial's, as they are stored.
std::string advice_on_parser_error(const Path& log, const std::string& params);

}  // namespace sweepq
