#pragma once

#include "base/files.h"

namespace sweepq {

/// A folder for one test's files.
class ScratchFolder : public TemporaryFolder {
 public:
  /// Writes a file, and the folders above it.
  Path write(const Path& name, std::string_view content) const {
    const Path file = path() / name;
    make_folders(file.parent_path());
    replace_file(file, content);
    return file;
  }
};

}  // namespace sweepq
