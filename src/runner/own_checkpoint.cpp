#include "runner/own_checkpoint.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "runner/checkpoints.h"
#include "runner/isolation/file_names.h"
#include "runner/isolation/owner_record.h"
#include "runner/isolation/trial_files.h"

namespace sweepq {
namespace {

Path list_of_saved_models(const Workspace& workspace, AttemptId attempt) {
  return workspace.attempt_dir(attempt) / "saved";
}

bool is_still_ours(const Workspace& workspace, TrialId trial, const Path& file) {
  const std::optional<OwnerRecord> record = OwnerRecord::find(workspace, file);
  return record && record->is_owned_by(trial) &&
         record->owner()->folder == inode_of(workspace.trial_dir(trial));
}

std::set<Path> checkpoints_saved_before(const Workspace& workspace, AttemptId attempt) {
  std::set<Path> files;
  for (int number = 1; number <= attempt.number; ++number) {
    const std::string list =
        read_if_exists(list_of_saved_models(workspace, {attempt.trial, number})).value_or("");
    for (const std::string_view line : split(trim(list), '\n')) {
      files.emplace(line);
    }
  }
  std::set<Path> checkpoints;
  for (const Path& file : files) {
    const bool is_there = path_exists(file) && is_still_ours(workspace, attempt.trial, file);
    // Another trial may have taken its place.
    const Path place = is_there ? file : place_in(workspace.trial_dir(attempt.trial), file);
    if (!file.empty() && path_exists(place)) {
      checkpoints.insert(checkpoint_folder_of(place) == place.parent_path() ? place.parent_path()
                                                                            : place);
    }
  }
  return checkpoints;
}

}  // namespace

void note_saved_model(const AttemptRequest& request, const Path& file) {
  if (is_checkpoint(file.parent_path().filename() / file.filename()) ||
      file.extension() == ".ckpt") {
    try_append(list_of_saved_models(Workspace(request.workspace), request.attempt),
               file.native() + "\n");
  }
}

std::optional<Path> own_checkpoint(const Workspace& workspace, AttemptId attempt) {
  const Path trial_dir = workspace.trial_dir(attempt.trial);
  std::vector<Path> all = find_checkpoints(trial_dir);
  try {
    std::ranges::copy(checkpoints_saved_before(workspace, attempt), std::back_inserter(all));
    std::optional<Path> newest = checkpoint_to_resume(all);
    // In the trial's folder, a broken one is set aside once it has made an attempt fail.
    while (newest && !is_inside(*newest, trial_dir) &&
           integrity_of(*newest) == Integrity::cut_off) {
      std::erase(all, *newest);
      newest = checkpoint_to_resume(all);
    }
    return newest;
  } catch (const std::runtime_error&) {
    return checkpoint_to_resume(
        find_checkpoints(trial_dir));  // What lies elsewhere cannot be read.
  }
}

}  // namespace sweepq
