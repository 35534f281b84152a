#pragma once

#include <string>
#include <vector>

#include "spec/document.h"

namespace sweepq {

/// The words to execute for a `notify` setting. None if it is `false` or empty.
std::vector<std::string> read_notify(const Node& node);

}  // namespace sweepq
