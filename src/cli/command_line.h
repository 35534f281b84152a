#pragma once

#include <string>
#include <vector>

#include "cli/verbs.h"

namespace sweepq {

/// Parses the arguments after the program's name, and runs their verb.
ExitStatus run_command_line(std::vector<std::string> arguments);

}  // namespace sweepq
