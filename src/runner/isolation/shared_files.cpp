#include "runner/isolation/shared_files.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "runner/isolation/file_names.h"
#include "runner/isolation/trial_files.h"
#include "runner/own_checkpoint.h"

namespace sweepq {
namespace {

std::optional<Path> numbered_folder_of(const Path& name) {
  const std::optional<Path> folder = run_folder_of(name);
  return folder ? folder : checkpoint_folder_of(name);
}

}  // namespace

SharedFiles::SharedFiles(const AttemptRequest& request, const PrivateNames& private_names,
                         FileOwners& owners)
    : request_(request),
      private_names_(private_names),
      owners_(owners),
      workspace_(request.workspace),
      trial_dir_(trial_dir_of(request)),
      written_(request, owners) {}

std::optional<Path> SharedFiles::before_stat(const SharedFile& file) {
  if (std::optional<Path> copy = parents_copy_of(file); copy && !written_.own_copy_of(file)) {
    return copy;
  }
  const std::optional<FileOwner> owner = owners_.other_owner_of(file);
  if (owners_.is_sibling(owner) && checkpoint_folder_of(file.name / "") == file.name &&
      fs::is_directory(file.real)) {
    collide(file, file.name, *owner, "use");  // It is looking for the newest, or for old ones.
  }
  // A script may reach a private name by an absolute path, which no working folder can hide.
  if (owners_.is_sibling(owner) && private_names_.covers(file.name)) {
    return place_in(trial_dir_, file.name);
  }
  std::optional<Path> copy = written_.own_copy_of(file);
  if (!copy && owners_.is_sibling(owner) && path_exists(file.real) &&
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
  const OwnerRecord* record = owners_.record_of(file.real);
  const std::optional<FileOwner> owner = owners_.other_owner_of(file);
  const bool is_own = !owner && record != nullptr && record->owner();
  if (record != nullptr && !is_own) {
    read_from_others_.insert(file.real);
  }
  if (!is_own && !owners_.is_sibling(owner) && is_model(file.name) &&
      !written_.contains(file.real)) {
    starting_points_.insert(file.real);
  }
  if (owners_.is_sibling(owner) && is_model(file.name)) {
    models_read_.emplace(pattern_of(file.name), std::pair(file, *owner));
  }
  if (owners_.is_sibling(owner) &&
      (is_checkpoint(file.name) || models_written_.contains(pattern_of(file.name)))) {
    collide(file, numbered_folder_of(file.name).value_or(file.name), *owner, "read");
  }
  return std::nullopt;
}

std::optional<Path> SharedFiles::before_update(const SharedFile& file) {
  if (std::optional<Path> copy = written_.own_copy_of(file)) {
    return copy;
  }
  if (!written_.has_room_for(file)) {
    return std::nullopt;
  }
  borrowed_.erase(file.real);
  if (owners_.other_owner_of(file)) {
    owners_.record_of(file.real)->set_owner(std::nullopt);  // From now on it is everyone's.
  }
  written_.add(file);
  if (!path_exists(file.real)) {
    afterwards_.emplace_back([this, file] { claim(file, false); });
  }
  return std::nullopt;
}

std::optional<Path> SharedFiles::before_remove(const SharedFile& file) {
  if (std::optional<Path> copy = written_.own_copy_of(file);
      copy && !written_.is_linked(file.real)) {
    return copy;
  }
  if (fs::is_directory(fs::symlink_status(file.real))) {
    check_folder_is_own(file);
  }
  const bool is_kept = is_model(file.name) || is_checkpoint(file.name) || is_result(file.name);
  if (is_kept) {
    // Locks it even if it is not there yet. Another trial could else write it just before the call.
    owners_.made_record_of(file.real);
  }
  const std::optional<FileOwner> owner = owners_.other_owner_of(file);
  const bool is_earlier_run = owner && owner->trial == request_.attempt.trial;
  if ((owners_.is_sibling(owner) || is_earlier_run) && fs::is_regular_file(file.real) && is_kept) {
    const std::optional<Path> folder = numbered_folder_of(file.name);
    if (!is_earlier_run && (folder || pattern_of(file.name) != file.name)) {
      // It goes by a listing of checkpoints, in which it cannot tell its own.
      collide(file, folder.value_or(file.name), *owner, "delete");
    }
    owners_.hand_back(file.real, *owner, false);
    borrowed_.erase(file.real);
    if (!is_earlier_run) {
      contested_.insert(file.real);
    }
  } else if (owners_.record_of(file.real) != nullptr) {
    afterwards_.emplace_back([this, file] {
      if (!path_exists(file.real)) {
        owners_.record_of(file.real)->erase();
        written_.erase(file.real);
      }
      if (!path_exists(file.real) && written_.forget_link(file.real)) {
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
  OwnerRecord& record = owners_.made_record_of(folder.real);
  const bool is_there = path_exists(folder.real);
  // Hydra has opened its log by now, and that may have moved to the sibling with the rest.
  if (const std::optional<FileOwner> owner = owners_.other_owner_of(folder);
      owners_.is_sibling(owner) && (is_there || is_hydras)) {
    collide(folder, numbered.value_or(folder.name), *owner, "use");
  }
  if (!is_there) {
    record.set_owner(owners_.as_owner_of(folder));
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
  if (!instead && written_.has_room_for(file)) {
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
      if (written_.erase(from / real.lexically_relative(to.real))) {
        owners_.unlock();
        claim({real, to.name / real.lexically_relative(to.real)}, false);
      }
    }
  });
  return std::nullopt;
}

void SharedFiles::end_call() {
  // Taken first, so that the locks go even if something fails.
  struct Unlock {
    FileOwners& owners;
    ~Unlock() { owners.unlock(); }
  } const unlock{owners_};
  for (const auto& task : std::exchange(afterwards_, {})) {
    task();
  }
  owners_.unlock();
  claim_renamed_drafts();
}

void SharedFiles::finish() {
  claim_renamed_drafts();
  written_.keep_all();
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

/// A trial for each of an earlier step's means its own parent's file, and not the last one written.
std::optional<Path> SharedFiles::parents_copy_of(const SharedFile& file) {
  if (request_.parents.empty() || written_.contains(file.real) ||
      (path_exists(file.real) && !owners_.other_owner_of(file))) {
    return std::nullopt;
  }
  for (const TrialId parent : request_.parents) {
    if (const OwnerRecord* record = owners_.record_of(file.real);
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
  if (!starting_points_.contains(file.real) &&
      (owners_.record_of(copy) == nullptr || !path_exists(copy))) {
    return std::nullopt;
  }
  // Another experiment's checkpoint is nothing that this one was meant to start from.
  if (const std::optional<FileOwner> owner = owners_.other_owner_of(file);
      owner && !request_.follows_other_steps && !path_exists(copy)) {
    collide(file, numbered_folder_of(file.name).value_or(file.name), *owner, "go on from");
  }
  make_folders(copy.parent_path());
  owners_.made_record_of(copy);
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
    return record && owners_.is_sibling(record->owner()) &&
           (record->owner()->is_contested || !record->is_owned_by(request_.attempt.trial));
  };
  // A trial that displaced one of ours may have taken its own away since.
  if (std::ranges::any_of(files_under(folder.real), is_contested) ||
      written_.has_lost_any_in(folder.real)) {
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
    std::optional<FileOwner> owner = other.real.parent_path() == file.real.parent_path()
                                         ? owners_.other_owner_of(other)
                                         : std::nullopt;
    if (owner) {
      contested_.insert(file.real);
      owner->is_contested = true;
      owners_.record_of(other.real)->set_owner(owner);
    }
    if (owner && owner->modified != 0) {
      owners_.hand_back(other.real, *owner, false);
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
  const std::optional<FileOwner>& last = owners_.made_record_of(file.real).owner();
  if (const auto read = models_read_.find(pattern_of(file.name)); read != models_read_.end()) {
    const auto& [model, its_owner] = read->second;
    collide(model, model.name, its_owner, "go on from");
  }
  if (read_from_others_.contains(file.real) && !is_model(file.name)) {
    return false;  // It adds to what the others wrote, as to a table of results.
  }
  if (const std::optional<Path> copy = written_.own_copy_of(file);
      copy && written_.contains(file.real)) {
    afterwards_.emplace_back([copy] { fs::remove(*copy); });
    written_.forget_link(file.real);
  }
  const std::optional<FileOwner> owner = owners_.other_owner_of(file);
  const bool is_there = fs::is_regular_file(file.real);
  if (owner && is_there) {
    if (const std::optional<Path> folder = numbered_folder_of(file.name);
        folder && owners_.is_sibling(owner)) {
      collide(file, *folder, *owner, "overwrite");
    }
    owners_.hand_back(file.real, *owner, is_truncated);
    if (is_shared_data(file.name)) {
      written_.note_spare_copy(place_in(workspace_.trial_dir(owner->trial), owner->name),
                               file.real);
    } else if (owners_.is_sibling(owner) && !owner->is_contested &&
               owner->trial != request_.attempt.trial) {
      first_contested_ = first_contested_.value_or(file.name);
    }
  }
  if (last && is_truncated && path_exists(file.real) && fs::hard_link_count(file.real) > 1) {
    fs::remove(file.real);  // Its other name is in some trial's folder.
  }
  return last && (last->is_contested || last->trial != request_.attempt.trial);
}

void SharedFiles::claim(const SharedFile& file, bool is_contested) {
  if (is_model(file.name)) {
    note_own_model(file);
    note_saved_model(request_, file.real);
  }
  borrowed_.erase(file.real);
  OwnerRecord& record = owners_.made_record_of(file.real);
  if (!fs::is_regular_file(fs::symlink_status(file.real))) {
    record.erase();
  } else if (read_from_others_.erase(file.real) > 0 && !is_model(file.name)) {
    record.set_owner(std::nullopt);
  } else {
    FileOwner owner = owners_.as_owner_of(file);
    owner.is_contested = is_contested || contested_.contains(file.real);
    record.set_owner(owner);
    written_.add(file);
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
      owners_.unlock();
    }
    // In a numbered folder, its other files give a collision away.
    if (!numbered_folder_of(file.name) && !is_shared_data(file.name)) {
      written_.add_linked(file, draft.descriptor);
    }
  }
}

}  // namespace sweepq
