#include "runner/isolation/written_files.h"

#include <algorithm>

#include "runner/isolation/file_names.h"
#include "runner/isolation/trial_files.h"

namespace sweepq {

bool WrittenFiles::has_room_for(const SharedFile& file) const {
  // A step that unpacks a data set should not leave a record for each of its files.
  constexpr std::size_t most_ordinary_files = 10'000;
  return names_.size() < most_ordinary_files || names_.contains(file.real) || is_model(file.name);
}

void WrittenFiles::add_linked(const SharedFile& file, const Fd& descriptor) {
  keep_open_file(descriptor, place_in(trial_dir_, file.name));
  add(file);
  linked_.insert(file.real);
}

std::optional<Path> WrittenFiles::own_copy_of(const SharedFile& file) {
  const std::optional<FileOwner> owner = owners_.other_owner_of(file);
  const bool is_displaced = names_.contains(file.real)
                                ? owner || !path_exists(file.real) || linked_.contains(file.real)
                                : has_run_before(request_) && owners_.is_sibling(owner);
  const Path copy = place_in(trial_dir_, file.name);
  const bool is_diverted = is_model(file.name) && owners_.record_of(copy) != nullptr;
  return (is_displaced || is_diverted) && fs::is_regular_file(copy) ? std::optional(copy)
                                                                    : std::nullopt;
}

bool WrittenFiles::has_lost_any_in(const Path& folder) const {
  return std::ranges::any_of(names_, [&](const auto& file) {
    return is_inside(file.first, folder) && !path_exists(file.first) &&
           path_exists(place_in(trial_dir_, file.second));
  });
}

void WrittenFiles::keep_all() {
  if (names_.empty()) {
    return;
  }
  const PrivateNames by_now(Workspace(request_.workspace), request_.sweep);
  for (const auto& [real, name] : names_) {
    keep({real, name}, by_now);
    owners_.unlock();
  }
  for (const auto& [copy, real] : spare_copies_) {
    settle_spare_copy(copy, real);
    owners_.unlock();
  }
}

bool WrittenFiles::is_in_own_run_folder(const SharedFile& file) const {
  for (Path above = file.real.parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (names_.contains(above / ".hydra/config.yaml")) {
      return true;
    }
  }
  return run_folder_of(file.name).has_value();
}

void WrittenFiles::keep(const SharedFile& file, const PrivateNames& private_names) {
  const Path copy = place_in(trial_dir_, file.name);
  OwnerRecord* record = owners_.record_of(file.real);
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
  FileOwner owner = record->owner().value_or(owners_.as_owner_of(file));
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

void WrittenFiles::settle_spare_copy(const Path& copy, const Path& real) {
  // Another trial may have found them the same already.
  if (have_same_content(copy, real) || !path_exists(copy)) {
    fs::remove(copy);
    std::error_code is_not_empty;
    fs::remove(copy.parent_path() == trial_dir_ ? copy : copy.parent_path(), is_not_empty);
  } else if (contains(real) && !owners_.other_owner_of({real}) && fs::is_regular_file(real)) {
    // So it was no download, whatever its name.
    transfer_file(real, place_in(trial_dir_, names_.at(real)), Transfer::copy);
  }
}

}  // namespace sweepq
