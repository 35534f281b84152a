#include "runner/loggers/writer_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file_lock.h"

namespace sweepq {
namespace {

Fd open_writer_lock(const Path& path) {
  make_one_folder(path.parent_path());
  return open_file(path, O_RDWR | O_CREAT, private_file);
}

}  // namespace

WriterLock::WriterLock(Path path)
    : path_(std::move(path)),
      file_(open_writer_lock(path_)),
      size_at_start_(fresh_size_of_file(path_)) {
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
