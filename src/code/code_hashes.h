#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file_hash.h"
#include "base/files.h"
#include "base/variables.h"
#include "model/rows.h"

namespace sweepq {

std::string hash_of_variable(const Variables& variables, const std::string& name);

/// Tells whether a file may have changed, without reading it. All zero if there is none.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  /// Its ctime, which a program cannot set back.
  std::chrono::sys_time<std::chrono::nanoseconds> changed;

  bool operator==(const FileStamp&) const = default;
};
FileStamp stamp_of(const Path& file);

/// The project's files and the user's variables as they are now. It reads each file once.
class PresentCode {
 public:
  PresentCode(Path project, Variables variables)
      : project_(std::move(project)), variables_(std::move(variables)) {}

  const std::string& hash_of(const std::string& name);

  /// The present hashes of those that differ.
  CodeHashes changes_since(const CodeHashes& then);

 private:
  Path project_;
  Variables variables_;
  CodeHashes known_;
};

/// "train.py, model.py and $DATA", or the first few of many.
std::string list_names(const CodeHashes& code);

}  // namespace sweepq
