#pragma once

#include <optional>
#include <vector>

#include "base/outcome.h"
#include "runner/isolation/file_calls.h"
#include "runner/isolation/made_folders.h"
#include "runner/isolation/mlflow_set_up.h"
#include "runner/isolation/private_names.h"
#include "runner/isolation/shared_files.h"
#include "runner/isolation/work_folder.h"
#include "runner/request.h"

namespace sweepq {

/// Keeps an attempt from overwriting or reading back other trials' files. It hears of the job's
/// file calls, and leaves those in shared folders to `SharedFiles`. Where that is not enough it
/// ends the attempt, and the sweep's later ones each get a `WorkFolder`.
///
/// With `isolate: false` it still hears the calls, but changes none.
class Isolation final : private FileCallListener {
 public:
  /// `observer` hears each call too, with the paths that the job will really use.
  Isolation(const AttemptRequest& request, FileCallListener& observer);

  /// The request, with the folder and the variables that the job is to have.
  const AttemptRequest& request() const { return request_; }

  /// For when all of the job has gone. Returns what the user should know.
  std::vector<std::string> finish(Outcome& outcome);

 private:
  std::vector<Collision> collisions_behind(const Outcome& outcome) const;
  void make_work_folder();
  void point_command_at_work_folder();
  void preload_library();

  void before(FileCall& call) override;
  void after() override;
  void guard(FileCall& call);
  void keep_event_files_apart(Path& path);
  void note_folder(const Path& path);
  Path route(const Path& path, Access access);
  bool is_own(const Path& name, Access access) const;
  std::optional<SharedFile> shared_file(const Path& path, bool follows_link) const;

  AttemptRequest request_;
  FileCallListener& observer_;
  Path workdir_;  // The shared one, with no link in it.
  /// What a container calls the shared one, if that is something else.
  std::optional<Path> workdir_inside_;
  PrivateNames private_names_;
  FileOwners owners_;
  SharedFiles shared_files_;
  MadeFolders made_folders_;
  MlflowSetUp mlflow_set_up_;
  std::optional<WorkFolder> work_folder_;
  /// The current call's paths in `work_folder_` that stand for shared ones.
  std::vector<Path> routed_;
  std::optional<Collision> collision_;
  std::string trouble_;
  std::optional<FileCallSubscription> subscription_;
};

}  // namespace sweepq
