#include "runner/loggers/writer_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file_lock.h"

namespace sweepq {

WriterLock::WriterLock(Path path) : path_(std::move(path)) {
  make_one_folder(path_.parent_path());
  file_ = open_file(path_, O_RDWR | O_CREAT, private_file);
  size_at_start_ = fresh_size_of_file(path_);
  try {
    if (!try_lock(file_, LockKind::exclusive)) {
      try_append(path_, "+");
    }
    try_lock(file_, LockKind::shared);
  } catch (const SystemError&) {  // NOLINT(bugprone-empty-catch): see below.
    // On a disk with no locks, a second writer goes unnoticed.
  }
}

WriterLock::~WriterLock() {
  if (is_alone()) {
    ::unlink(path_.c_str());
  }
}

}  // namespace sweepq
