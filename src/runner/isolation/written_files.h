#pragma once

#include <map>
#include <optional>
#include <set>

#include "runner/isolation/file_owners.h"
#include "runner/isolation/private_names.h"

namespace sweepq {

/// The shared files that one attempt has written: where each is by now, and which of them its
/// trial's folder gets in the end. They are known by their real paths.
class WrittenFiles {
 public:
  WrittenFiles(const AttemptRequest& request, FileOwners& owners)
      : request_(request), owners_(owners), trial_dir_(trial_dir_of(request)) {}

  bool has_room_for(const SharedFile& file) const;
  bool contains(const Path& real) const { return names_.contains(real); }
  void add(const SharedFile& file) { names_[file.real] = file.name; }
  bool erase(const Path& real) { return names_.erase(real) > 0; }

  /// Gives an open file its second name, in the trial's folder, at once.
  void add_linked(const SharedFile& file, const Fd& descriptor);
  bool is_linked(const Path& real) const { return linked_.contains(real); }
  bool forget_link(const Path& real) { return linked_.erase(real) > 0; }

  /// For shared data that was set aside. Most is the same download again, and need not be kept.
  void note_spare_copy(const Path& copy, const Path& real) { spare_copies_[copy] = real; }

  /// The trial's version of the file, if that is in its folder and not at the shared path.
  std::optional<Path> own_copy_of(const SharedFile& file);
  /// Whether one has gone from the folder to the trial's own.
  bool has_lost_any_in(const Path& folder) const;

  /// Leaves in the trial's folder those that belong there.
  void keep_all();

 private:
  bool is_in_own_run_folder(const SharedFile& file) const;
  void keep(const SharedFile& file, const PrivateNames& private_names);
  void settle_spare_copy(const Path& copy, const Path& real);

  const AttemptRequest& request_;
  FileOwners& owners_;
  Path trial_dir_;
  std::map<Path, Path> names_;
  std::set<Path> linked_;
  /// The real path of each, by where it went.
  std::map<Path, Path> spare_copies_;
};

}  // namespace sweepq
