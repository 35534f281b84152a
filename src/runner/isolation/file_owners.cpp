#include "runner/isolation/file_owners.h"

#include "runner/isolation/file_names.h"
#include "runner/isolation/trial_files.h"

namespace sweepq {

FileOwners::FileOwners(const AttemptRequest& request)
    : request_(request), workspace_(request.workspace), trial_dir_(trial_dir_of(request)) {}

OwnerRecord* FileOwners::record_of(const Path& real) {
  if (!records_.contains(real)) {
    std::optional<OwnerRecord> record = OwnerRecord::find(workspace_, real);
    if (!record) {
      return nullptr;
    }
    records_.emplace(real, std::move(*record));
  }
  return &records_.at(real);
}

OwnerRecord& FileOwners::made_record_of(const Path& real) {
  if (!records_.contains(real)) {
    records_.emplace(real, OwnerRecord::make(workspace_, real));
  }
  return records_.at(real);
}

FileOwner FileOwners::as_owner_of(const SharedFile& file) const {
  return {.trial = request_.attempt.trial,
          .folder = inode_of(trial_dir_),
          .sweep = request_.sweep,
          .name = file.name};
}

std::optional<FileOwner> FileOwners::other_owner_of(const SharedFile& file) {
  const OwnerRecord* record = record_of(file.real);
  if (record == nullptr) {
    return std::nullopt;
  }
  const bool is_ours =
      record->is_owned_by(request_.attempt.trial) &&
      (record->owner()->folder == inode_of(trial_dir_) || has_run_before(request_));
  return is_ours ? std::nullopt : record->owner();
}

bool FileOwners::is_sibling(const std::optional<FileOwner>& owner) const {
  return owner && !request_.sweep.empty() && owner->sweep == request_.sweep;
}

void FileOwners::hand_back(const Path& real, const FileOwner& owner, bool is_moved) const {
  // With neither, it has been cleaned or replaced.
  for (const TrialId trial : {owner.trial, backup_of(owner.trial)}) {
    if (const Path folder = workspace_.trial_dir(trial); inode_of(folder) == owner.folder) {
      transfer_file(real, place_in(folder, owner.name), is_moved ? Transfer::move : Transfer::link);
      return;
    }
  }
}

void FileOwners::return_to_owners(const SharedFile& place) const {
  const Path folder = place.real.parent_path();
  for (const std::string& entry : list_folder(folder)) {
    if (pattern_of(entry) != pattern_of(place.real.filename())) {
      continue;
    }
    bool has_moved_any = false;
    for (const Path& real : files_under(folder / entry)) {
      const std::optional<OwnerRecord> record = OwnerRecord::find(workspace_, real);
      if (record && is_sibling(record->owner()) && record->owner()->modified != 0) {
        hand_back(real, *record->owner(), true);
        has_moved_any = true;
      }
    }
    if (has_moved_any) {
      remove_empty_folders(folder / entry);
    }
  }
}

}  // namespace sweepq
