#include "runner/isolation/shared_files.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "runner/isolation/file_names.h"
#include "runner/isolation/trial_files.h"

namespace sweepq {
namespace {

std::optional<Path> numbered_folder_of(const Path& name) {
  const std::optional<Path> folder = run_folder_of(name);
  return folder ? folder : checkpoint_folder_of(name);
}

void remove_empty_folders(const Path& path) {
  if (fs::is_directory(fs::symlink_status(path))) {
    for (const std::string& name : list_folder(path)) {
      remove_empty_folders(path / name);
    }
    std::error_code is_not_empty;
    fs::remove(path, is_not_empty);
  }
}

}  // namespace

SharedFiles::SharedFiles(const AttemptRequest& request, const PrivateNames& private_names)
    : request_(request),
      private_names_(private_names),
      workspace_(request.workspace),
      trial_dir_(workspace_.trial_dir(request.attempt.trial)) {}

std::optional<Path> SharedFiles::before_stat(const SharedFile& file) {
  if (std::optional<Path> copy = parents_copy_of(file); copy && !own_copy_of(file)) {
    return copy;
  }
  const std::optional<FileOwner> owner = other_owner_of(file);
  if (is_sibling(owner) && checkpoint_folder_of(file.name / "") == file.name &&
      fs::is_directory(file.real)) {
    collide(file, file.name, *owner, "use");  // It is looking for the newest, or for old ones.
  }
  // A script may reach a private name by an absolute path, which no working folder can hide.
  if (is_sibling(owner) && private_names_.covers(file.name)) {
    return place_in(trial_dir_, file.name);
  }
  std::optional<Path> copy = own_copy_of(file);
  if (!copy && is_sibling(owner) && path_exists(file.real) &&
      (is_model(file.name) ? models_written_.empty() : is_result(file.name))) {
    borrowed_.try_emplace(file.real, file, *owner);
  }
  return copy;
}

std::optional<Path> SharedFiles::before_read(const SharedFile& file) {
  if (std::optional<Path> instead = before_stat(file)) {
    return instead;
  }
  if (!path_exists(file.real)) {
    return std::nullopt;
  }
  const OwnerRecord* record = record_of(file.real);
  const std::optional<FileOwner> owner = other_owner_of(file);
  const bool is_own = !owner && record != nullptr && record->owner();
  if (record != nullptr && !is_own) {
    read_from_others_.insert(file.real);
  }
  if (!is_own && !is_sibling(owner) && is_model(file.name) && !written_.contains(file.real)) {
    starting_points_.insert(file.real);
  }
  if (is_sibling(owner) && is_model(file.name)) {
    models_read_.emplace(pattern_of(file.name), std::pair(file, *owner));
  }
  if (is_sibling(owner) &&
      (is_checkpoint(file.name) || models_written_.contains(pattern_of(file.name)))) {
    collide(file, numbered_folder_of(file.name).value_or(file.name), *owner, "read");
  }
  return std::nullopt;
}

std::optional<Path> SharedFiles::before_update(const SharedFile& file) {
  if (std::optional<Path> copy = own_copy_of(file)) {
    return copy;
  }
  if (!has_room_for(file)) {
    return std::nullopt;
  }
  borrowed_.erase(file.real);
  if (other_owner_of(file)) {
    record_of(file.real)->set_owner(std::nullopt);  // From now on it is everyone's.
  }
  written_[file.real] = file.name;
  if (!path_exists(file.real)) {
    afterwards_.emplace_back([this, file] { claim(file, false); });
  }
  return std::nullopt;
}

std::optional<Path> SharedFiles::before_remove(const SharedFile& file) {
  if (std::optional<Path> copy = own_copy_of(file); copy && !linked_.contains(file.real)) {
    return copy;
  }
  if (fs::is_directory(fs::symlink_status(file.real))) {
    check_folder_is_own(file);
  }
  const std::optional<FileOwner> owner = other_owner_of(file);
  const bool is_earlier_run = owner && owner->trial == request_.attempt.trial;
  if ((is_sibling(owner) || is_earlier_run) && fs::is_regular_file(file.real) &&
      (is_model(file.name) || is_checkpoint(file.name) || is_result(file.name))) {
    const std::optional<Path> folder = numbered_folder_of(file.name);
    if (!is_earlier_run && (folder || pattern_of(file.name) != file.name)) {
      // It goes by a listing of checkpoints, in which it cannot tell its own.
      collide(file, folder.value_or(file.name), *owner, "delete");
    }
    hand_back(file.real, *owner, false);
    borrowed_.erase(file.real);
    if (!is_earlier_run) {
      contested_.insert(file.real);
    }
  } else if (record_of(file.real) != nullptr) {
    afterwards_.emplace_back([this, file] {
      if (!path_exists(file.real)) {
        record_of(file.real)->erase();
        written_.erase(file.real);
      }
      if (!path_exists(file.real) && linked_.erase(file.real) > 0) {
        fs::remove(place_in(trial_dir_, file.name));
      }
    });
  }
  return std::nullopt;
}

void SharedFiles::before_make_folder(const SharedFile& folder) {
  const std::optional<Path> numbered = numbered_folder_of(folder.name / "");
  const bool is_hydras = folder.name.filename() == ".hydra";
  if (numbered != folder.name && !is_hydras) {
    return;
  }
  OwnerRecord& record = made_record_of(folder.real);
  const bool is_there = path_exists(folder.real);
  // Hydra has opened its log by now, and that may have moved to the sibling with the rest.
  if (const std::optional<FileOwner> owner = other_owner_of(folder);
      is_sibling(owner) && (is_there || is_hydras)) {
    collide(folder, numbered.value_or(folder.name), *owner, "use");
  }
  if (!is_there) {
    record.set_owner(as_owner_of(folder));
  }
}

void SharedFiles::before_create(const SharedFile& file) {
  if (is_renamed_unseen(file.name)) {
    afterwards_.emplace_back(
        [this, file] { drafts_.push_back({file, open_if_exists(file.real)}); });
  } else if (!path_exists(file.real)) {
    before_write(file);
  }
}

std::optional<Path> SharedFiles::before_write(const SharedFile& file) {
  std::optional<Path> instead = divert(file);
  if (!instead && has_room_for(file)) {
    const bool is_contested = make_way(file, true);
    afterwards_.emplace_back([this, file, is_contested] { claim(file, is_contested); });
  }
  return instead;
}

std::optional<Path> SharedFiles::before_rename(const Path& from, const SharedFile& to) {
  if (std::optional<Path> instead = divert(to)) {
    return instead;
  }
  if (!fs::is_directory(fs::symlink_status(from))) {
    const bool is_contested = make_way(to, false);
    afterwards_.emplace_back([this, from, to, is_contested] {
      if (!path_exists(from)) {
        claim(to, is_contested);
      }
    });
    return std::nullopt;
  }
  afterwards_.emplace_back([this, from, to] {
    for (const Path& real : path_exists(from) ? std::vector<Path>() : files_under(to.real)) {
      if (written_.erase(from / real.lexically_relative(to.real)) > 0) {
        records_.clear();
        claim({real, to.name / real.lexically_relative(to.real)}, false);
      }
    }
  });
  return std::nullopt;
}

void SharedFiles::end_call() {
  // Taken first, so that the locks go even if something fails.
  struct Unlock {
    std::map<Path, OwnerRecord>& records;
    ~Unlock() { records.clear(); }
  } const unlock{records_};
  for (const auto& task : std::exchange(afterwards_, {})) {
    task();
  }
  records_.clear();
  claim_renamed_drafts();
}

void SharedFiles::finish() {
  claim_renamed_drafts();
  if (written_.empty()) {
    return;
  }
  const PrivateNames by_now(workspace_, request_.sweep);
  for (const auto& [real, name] : written_) {
    records_.clear();
    keep({real, name}, by_now);
  }
  records_.clear();
  for (const auto& [copy, real] : spare_copies_) {
    // Another trial may have found them the same already.
    if (!have_same_content(copy, real) && path_exists(copy)) {
      // So it was no download, whatever its name.
      if (written_.contains(real) && !other_owner_of({real}) && fs::is_regular_file(real)) {
        transfer_file(real, place_in(trial_dir_, written_.at(real)), Transfer::copy);
      }
      records_.clear();
    } else {
      fs::remove(copy);
      std::error_code is_not_empty;
      fs::remove(copy.parent_path() == trial_dir_ ? copy : copy.parent_path(), is_not_empty);
    }
  }
}

std::vector<Collision> SharedFiles::borrowed() const {
  std::vector<Collision> collisions;
  for (const auto& [real, seen] : borrowed_) {
    const auto& [file, owner] = seen;
    collisions.push_back(
        {file, fmt::format("it went by {}, which trial {} made", shell_quote(file.name.native()),
                           short_name(owner.trial))});
  }
  return collisions;
}

void SharedFiles::return_to_owners(const SharedFile& place) {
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

bool SharedFiles::has_room_for(const SharedFile& file) const {
  // A step that unpacks a data set should not leave a record for each of its files.
  constexpr std::size_t most_ordinary_files = 10'000;
  return written_.size() < most_ordinary_files || written_.contains(file.real) ||
         is_model(file.name);
}

FileOwner SharedFiles::as_owner_of(const SharedFile& file) const {
  return {.trial = request_.attempt.trial,
          .folder = inode_of(trial_dir_),
          .sweep = request_.sweep,
          .name = file.name};
}

OwnerRecord& SharedFiles::made_record_of(const Path& real) {
  if (!records_.contains(real)) {
    records_.emplace(real, OwnerRecord::make(workspace_, real));
  }
  return records_.at(real);
}

OwnerRecord* SharedFiles::record_of(const Path& real) {
  if (!records_.contains(real)) {
    std::optional<OwnerRecord> record = OwnerRecord::find(workspace_, real);
    if (!record) {
      return nullptr;
    }
    records_.emplace(real, std::move(*record));
  }
  return &records_.at(real);
}

std::optional<FileOwner> SharedFiles::other_owner_of(const SharedFile& file) {
  const OwnerRecord* record = record_of(file.real);
  if (record == nullptr) {
    return std::nullopt;
  }
  const bool is_ours =
      record->is_owned_by(request_.attempt.trial) &&
      (record->owner()->folder == inode_of(trial_dir_) || has_run_before(request_));
  return is_ours ? std::nullopt : record->owner();
}

bool SharedFiles::is_sibling(const std::optional<FileOwner>& owner) const {
  return owner && !request_.sweep.empty() && owner->sweep == request_.sweep;
}

std::optional<Path> SharedFiles::own_copy_of(const SharedFile& file) {
  const std::optional<FileOwner> owner = other_owner_of(file);
  const bool is_displaced = written_.contains(file.real)
                                ? owner || !path_exists(file.real) || linked_.contains(file.real)
                                : has_run_before(request_) && is_sibling(owner);
  const Path copy = place_in(trial_dir_, file.name);
  const bool is_diverted = is_model(file.name) && record_of(copy) != nullptr;
  return (is_displaced || is_diverted) && fs::is_regular_file(copy) ? std::optional(copy)
                                                                    : std::nullopt;
}

/// A trial for each of an earlier step's means its own parent's file, and not the last one written.
std::optional<Path> SharedFiles::parents_copy_of(const SharedFile& file) {
  if (request_.parents.empty() || written_.contains(file.real) ||
      (path_exists(file.real) && !other_owner_of(file))) {
    return std::nullopt;
  }
  for (const TrialId parent : request_.parents) {
    if (const OwnerRecord* record = record_of(file.real);
        record != nullptr && record->is_owned_by(parent) && path_exists(file.real)) {
      break;
    }
    if (Path copy = place_in(workspace_.trial_dir(parent), file.name); fs::is_regular_file(copy)) {
      return copy;
    }
  }
  return std::nullopt;
}

/// A model that a trial has started from must stay as it is for the others, so its new version goes
/// to its own folder.
std::optional<Path> SharedFiles::divert(const SharedFile& file) {
  if (request_.sweep.empty() || !is_model(file.name)) {
    return std::nullopt;
  }
  Path copy = place_in(trial_dir_, file.name);
  if (!starting_points_.contains(file.real) && (record_of(copy) == nullptr || !path_exists(copy))) {
    return std::nullopt;
  }
  // Another experiment's checkpoint is nothing that this one was meant to start from.
  if (const std::optional<FileOwner> owner = other_owner_of(file);
      owner && !request_.follows_other_steps && !path_exists(copy)) {
    collide(file, numbered_folder_of(file.name).value_or(file.name), *owner, "go on from");
  }
  make_folders(copy.parent_path());
  made_record_of(copy);
  note_own_model(file);
  first_contested_ = first_contested_.value_or(file.name);
  return copy;
}

/// For a folder that is about to be renamed, with all that is in it.
void SharedFiles::check_folder_is_own(const SharedFile& folder) {
  if (request_.sweep.empty() || is_shared_data(folder.name / "") ||
      private_names_.covers(folder.name)) {
    return;
  }
  const auto is_contested = [this](const Path& real) {
    const std::optional<OwnerRecord> record = OwnerRecord::find(workspace_, real);
    return record && is_sibling(record->owner()) &&
           (record->owner()->is_contested || !record->is_owned_by(request_.attempt.trial));
  };
  // The trial that displaced it may have taken its own away since.
  const auto was_displaced = [&](const auto& file) {
    return is_inside(file.first, folder.real) && !path_exists(file.first) &&
           path_exists(place_in(trial_dir_, file.second));
  };
  if (std::ranges::any_of(files_under(folder.real), is_contested) ||
      std::ranges::any_of(written_, was_displaced)) {
    throw Collision{folder, fmt::format("it was about to move {}, which other trials write in",
                                        shell_quote(folder.name.native()))};
  }
}

/// So it has only looked at its siblings' models to find a free name, as Lightning does. Nothing
/// then tells whose each is, unless they are in their trials' folders.
void SharedFiles::note_own_model(const SharedFile& file) {
  models_written_.insert(pattern_of(file.name));
  for (auto seen = borrowed_.begin(); seen != borrowed_.end();) {
    const SharedFile& other = seen->second.first;
    if (!is_model(other.name)) {
      ++seen;
      continue;
    }
    std::optional<FileOwner> owner =
        other.real.parent_path() == file.real.parent_path() ? other_owner_of(other) : std::nullopt;
    if (owner) {
      contested_.insert(file.real);
      owner->is_contested = true;
      record_of(other.real)->set_owner(owner);
    }
    if (owner && owner->modified != 0) {
      hand_back(other.real, *owner, false);
    }
    seen = borrowed_.erase(seen);
  }
}

void SharedFiles::collide(const SharedFile& file, const Path& name, const FileOwner& owner,
                          std::string_view deed) const {
  // Starting again would change nothing. Single files can still be moved out of each other's way.
  const bool is_final = private_names_.covers(name);
  if (is_final && !checkpoint_folder_of(name / "")) {
    return;
  }
  SharedFile place = file;
  while (place.name != name) {
    place = {place.real.parent_path(), place.name.parent_path()};
  }
  throw Collision{place,
                  fmt::format("it was about to {} {}, which trial {} made", deed,
                              shell_quote(file.name.native()), short_name(owner.trial)),
                  is_final};
}

/// Saves the file that is there for its owner. Returns whether trials compete for the path.
bool SharedFiles::make_way(const SharedFile& file, bool is_truncated) {
  const std::optional<FileOwner>& last = made_record_of(file.real).owner();
  if (const auto read = models_read_.find(pattern_of(file.name)); read != models_read_.end()) {
    const auto& [model, its_owner] = read->second;
    collide(model, model.name, its_owner, "go on from");
  }
  if (read_from_others_.contains(file.real) && !is_model(file.name)) {
    return false;  // It adds to what the others wrote, as to a table of results.
  }
  if (const std::optional<Path> copy = own_copy_of(file); copy && written_.contains(file.real)) {
    afterwards_.emplace_back([copy] { fs::remove(*copy); });
    linked_.erase(file.real);
  }
  const std::optional<FileOwner> owner = other_owner_of(file);
  const bool is_there = fs::is_regular_file(file.real);
  if (owner && is_there) {
    if (const std::optional<Path> folder = numbered_folder_of(file.name);
        folder && is_sibling(owner)) {
      collide(file, *folder, *owner, "overwrite");
    }
    hand_back(file.real, *owner, is_truncated);
    if (is_shared_data(file.name)) {
      spare_copies_[place_in(workspace_.trial_dir(owner->trial), owner->name)] = file.real;
    } else if (is_sibling(owner) && !owner->is_contested &&
               owner->trial != request_.attempt.trial) {
      first_contested_ = first_contested_.value_or(file.name);
    }
  }
  if (last && is_truncated && path_exists(file.real) && fs::hard_link_count(file.real) > 1) {
    fs::remove(file.real);  // Its other name is in some trial's folder.
  }
  return last && (last->is_contested || last->trial != request_.attempt.trial);
}

void SharedFiles::hand_back(const Path& real, const FileOwner& owner, bool is_moved) const {
  // With neither, it has been cleaned or replaced.
  for (const TrialId trial : {owner.trial, backup_of(owner.trial)}) {
    if (const Path folder = workspace_.trial_dir(trial); inode_of(folder) == owner.folder) {
      transfer_file(real, place_in(folder, owner.name), is_moved ? Transfer::move : Transfer::link);
      return;
    }
  }
}

void SharedFiles::claim(const SharedFile& file, bool is_contested) {
  if (is_model(file.name)) {
    note_own_model(file);
  }
  borrowed_.erase(file.real);
  OwnerRecord& record = made_record_of(file.real);
  if (!fs::is_regular_file(fs::symlink_status(file.real))) {
    record.erase();
  } else if (read_from_others_.erase(file.real) > 0 && !is_model(file.name)) {
    record.set_owner(std::nullopt);
  } else {
    FileOwner owner = as_owner_of(file);
    owner.is_contested = is_contested || contested_.contains(file.real);
    record.set_owner(owner);
    written_[file.real] = file.name;
  }
}

/// Another trial's rename would come unseen too, so such a file gets its second name at once.
void SharedFiles::claim_renamed_drafts() {
  for (Draft& draft : std::exchange(drafts_, {})) {
    const Path descriptor = fmt::format("/proc/self/fd/{}", draft.descriptor.get());
    std::error_code never_opened;
    std::string real = fs::read_symlink(descriptor, never_opened);
    if (real == draft.file.real) {
      drafts_.push_back(std::move(draft));
      continue;
    }
    constexpr std::string_view deleted = " (deleted)";
    const bool is_replaced = real.ends_with(deleted);
    real.resize(real.size() - (is_replaced ? deleted.size() : 0));
    if (never_opened || real == draft.file.real) {
      continue;
    }
    const SharedFile file{real, draft.file.name.parent_path() / Path(real).filename()};
    if (!is_replaced) {
      claim(file, false);
      records_.clear();
    }
    // In a numbered folder, its other files give a collision away.
    if (!numbered_folder_of(file.name) && !is_shared_data(file.name)) {
      keep_open_file(draft.descriptor, place_in(trial_dir_, file.name));
      written_[file.real] = file.name;
      linked_.insert(file.real);
    }
  }
}

bool SharedFiles::is_in_own_run_folder(const SharedFile& file) const {
  for (Path above = file.real.parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (written_.contains(above / ".hydra/config.yaml")) {
      return true;
    }
  }
  return run_folder_of(file.name).has_value();
}

void SharedFiles::keep(const SharedFile& file, const PrivateNames& private_names) {
  const Path copy = place_in(trial_dir_, file.name);
  OwnerRecord* record = record_of(file.real);
  const bool is_in_a_run_folder = is_in_own_run_folder(file);
  // A trial that collided with this one may have opened its log first.
  const bool is_ours = record != nullptr && (record->is_owned_by(request_.attempt.trial) ||
                                             (is_in_a_run_folder && !record->owner()));
  const bool holds_it = is_ours && fs::is_regular_file(file.real) &&
                        (!linked_.contains(file.real) || inode_of(copy) == inode_of(file.real));
  if (!holds_it) {
    if (is_shared_data(file.name) && own_copy_of(file)) {
      spare_copies_[copy] = file.real;
    }
    return;
  }
  FileOwner owner = record->owner().value_or(as_owner_of(file));
  owner.modified = modified_time_of(file.real);
  record->set_owner(owner);
  if (is_shared_data(file.name)) {
    return;
  }
  if (private_names.covers(file.name)) {
    transfer_file(file.real, copy, Transfer::move);
    if (const std::optional<Path> folder = checkpoint_folder_of(file.real)) {
      remove_empty_folders(*folder);
    }
  } else if (is_in_a_run_folder || (request_.is_remote && !request_.sweep.empty() &&
                                    (file.name.is_relative() || is_model(file.name)))) {
    transfer_file(file.real, copy, Transfer::link);
  } else if (owner.is_contested && !request_.sweep.empty()) {
    // A link would not outlast a run of the script by hand.
    transfer_file(file.real, copy, Transfer::copy);
  }
}

}  // namespace sweepq
