#pragma once

#include <string>

#include "base/files.h"

namespace sweepq {

/// Empty if there is no such file, or it cannot be read.
std::string hash_of_file(const Path& file);

}  // namespace sweepq
