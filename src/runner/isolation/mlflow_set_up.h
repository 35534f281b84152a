#pragma once

#include <optional>

#include "runner/isolation/file_calls.h"

namespace sweepq {

/// MLflow takes seconds to fill a new database with tables, and fails if another process does so
/// too. So the first attempt to open one has it alone until it is ready, and the others wait.
class MlflowSetUp {
 public:
  /// `locks` is a folder of the workspace.
  explicit MlflowSetUp(Path locks) : locks_(std::move(locks)) {}

  void before(const FileCall& call);

  /// The job waits meanwhile. No file may be locked, since the first attempt needs them.
  void after();

 private:
  Path locks_;
  /// The current call, if it opens such a database.
  std::optional<FileCall> call_;
  /// Held by the first attempt until it ends.
  Fd lock_;
};

}  // namespace sweepq
