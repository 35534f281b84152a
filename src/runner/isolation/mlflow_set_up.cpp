#include "runner/isolation/mlflow_set_up.h"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/file_lock.h"
#include "runner/isolation/owner_record.h"
#include "runner/sqlite_query.h"

namespace sweepq {
namespace {

bool is_mlflow_database(const Path& file) {
  return file.native().ends_with("/mlflow.db") || file.native().ends_with("/mlruns.db");
}

/// The default experiment is the last thing that MLflow makes.
bool is_set_up(const Path& database) {
  return SqliteQuery(database, "SELECT 1 FROM experiments").next();
}

}  // namespace

void MlflowSetUp::before(const FileCall& call) {
  if (call.access == Access::update && !lock_ && is_mlflow_database(call.paths.front())) {
    call_ = call;
  }
}

void MlflowSetUp::after() {
  const std::optional<FileCall> call = std::exchange(call_, std::nullopt);
  const std::int64_t inode = call ? inode_of(call->paths.front()) : 0;
  if (inode == 0) {
    return;
  }
  make_one_folder(locks_);
  if (!can_lock_in(locks_)) {
    return;
  }
  Fd lock = open_file(locks_ / fmt::format("mlflow.{}", inode), O_RDWR | O_CREAT, private_file);
  for (const Stopwatch waited; !is_set_up(call->paths.front()) && waited.elapsed() < 5min &&
                               ::kill(call->caller, 0) == 0;) {
    if (try_lock(lock, LockKind::exclusive)) {
      lock_ = std::move(lock);
      return;
    }
    std::this_thread::sleep_for(100ms);
  }
}

}  // namespace sweepq
