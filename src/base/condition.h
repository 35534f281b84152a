#pragma once

#include <cstdint>
#include <string>

namespace sweepq {

/// A `start_when` or `done_when` with its placeholders filled in. The spec writes it and the
/// supervisor tests it, and neither of those knows the other.
struct Condition {
  enum class Kind : std::uint8_t {
    log,
    file,
    /// Exit status 0 is yes.
    command,
    /// A command whose whole output is the number 1 for yes, whatever its exit status.
    prints_one,
  };

  Kind kind = Kind::file;
  /// An RE2 pattern for one line of the trial's logs, a path from the working folder, or a line
  /// for bash.
  std::string text;
};

}  // namespace sweepq
