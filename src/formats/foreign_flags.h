#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sweepq {

/// The flags that say how to read another tool's file, as typed.
struct ForeignFlags {
  std::optional<std::string> from;
  std::vector<std::string> fixes;  // Each `--fix key=value`.
  std::optional<std::string> filter_command;
  std::optional<int> max_start_attempts;
};

}  // namespace sweepq
