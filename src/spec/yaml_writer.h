#pragma once

#include <string>

#include "spec/document.h"

namespace sweepq {

/// Text from which `parse_yaml` reads a document that means the same.
std::string to_yaml(const Node& document);

}  // namespace sweepq
