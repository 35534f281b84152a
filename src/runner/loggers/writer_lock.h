#pragma once

#include <cstdint>

#include "base/files.h"

namespace sweepq {

/// Finds out whether two attempts write one file at the same time, in which case nothing in it says
/// whose a record is. Each holds a lock on a second file, since the script may lock the first. One
/// that finds the lock taken adds a byte there, which the other sees even if it looks much later.
class WriterLock {
 public:
  /// It must be made before the job writes.
  explicit WriterLock(Path path);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();

  /// Whether no other attempt has had the file since this was made.
  bool is_alone() const { return fresh_size_of_file(path_) == size_at_start_; }

 private:
  Path path_;
  Fd file_;
  std::int64_t size_at_start_;
};

}  // namespace sweepq
