#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace sweepq {

/// An environment to build, if no trial has yet.
struct Packages {
  std::vector<std::string> pip;
  std::vector<std::string> conda;
  /// Empty for any.
  std::string python_version;
  /// Where relative paths among them start.
  Path start;
  Path workspace;
  /// That of the container which it is built in, if any.
  std::string image;
};

/// What a shell does before the user's command, in this order.
struct Prelude {
  std::vector<std::string> setup;
  std::optional<Path> venv;
  /// A name or a path.
  std::optional<std::string> conda;
  std::optional<Packages> packages;
  /// Each in turn is put at the front of PYTHONPATH.
  std::vector<Path> python_folders;

  bool is_empty() const {
    return setup.empty() && !venv && !conda && !packages && python_folders.empty();
  }
};

/// The script runs in the prelude's shell, so it sees functions such as `module`.
std::vector<std::string> script_after(const Prelude& prelude, const std::string& script);

/// The program replaces the prelude's shell, so it gets signals itself.
std::vector<std::string> program_after(const Prelude& prelude,
                                       const std::vector<std::string>& words);

}  // namespace sweepq
