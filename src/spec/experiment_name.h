#pragma once

#include <string>

#include "spec/definition.h"

namespace sweepq {

/// Its `name`, else its file's path, else one like `train-3fa9c1` after its command.
std::string experiment_name(const Definition& definition);

}  // namespace sweepq
