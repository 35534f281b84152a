#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace sweepq {

/// What a shell does before the user's command, in this order.
struct Prelude {
  std::vector<std::string> setup;
  std::optional<Path> venv;
  /// A name or a path.
  std::optional<std::string> conda;
};

/// The script runs in the prelude's shell, so it sees functions such as `module`.
std::vector<std::string> script_after(const Prelude& prelude, const std::string& script);

/// The program replaces the prelude's shell, so it gets signals itself.
std::vector<std::string> program_after(const Prelude& prelude,
                                       const std::vector<std::string>& words);

}  // namespace sweepq
