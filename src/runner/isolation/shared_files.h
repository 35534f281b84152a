#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/workspace.h"
#include "runner/isolation/file_owners.h"
#include "runner/isolation/private_names.h"
#include "runner/isolation/written_files.h"
#include "runner/request.h"

namespace sweepq {

/// The trial has met another's checkpoint or folder, and must start again.
struct Collision {
  /// What has to become private, if starting again is not enough.
  std::optional<SharedFile> place;
  std::string reason;
  /// The place is private already, and the script has reached it by a path of its own.
  bool is_final = false;
};

/// Keeps one attempt's files apart from other trials' in the folders that they share.
///
/// A path holds what was last written there, as it would without us. But before a trial replaces
/// another's file, that file moves to its owner's folder, and the owner's later calls are sent
/// there. Each method takes one call, may throw a `Collision`, and locks the file until `end_call`.
class SharedFiles {
 public:
  SharedFiles(const AttemptRequest& request, const PrivateNames& private_names, FileOwners& owners);

  /// These give the path to use instead, if there is one.
  std::optional<Path> before_stat(const SharedFile& file);
  std::optional<Path> before_lstat(const SharedFile& file) { return written_.own_copy_of(file); }
  std::optional<Path> before_read(const SharedFile& file);
  std::optional<Path> before_update(const SharedFile& file);
  std::optional<Path> before_remove(const SharedFile& file);
  std::optional<Path> before_write(const SharedFile& file);
  std::optional<Path> before_rename(const Path& from, const SharedFile& to);

  void before_make_folder(const SharedFile& folder);
  void before_create(const SharedFile& file);
  void end_call();

  /// Leaves in the trial's folder those of its files that belong there.
  void finish();

  /// Siblings' models and results that it has looked at, and then not made itself. So it has
  /// probably taken their work for its own.
  std::vector<Collision> borrowed() const;

  /// A file of another trial's that this one has replaced, if there was any.
  const std::optional<Path>& first_contested() const { return first_contested_; }

 private:
  struct Draft {
    SharedFile file;
    Fd descriptor;
  };

  std::optional<Path> parents_copy_of(const SharedFile& file);
  std::optional<Path> divert(const SharedFile& file);
  void check_folder_is_own(const SharedFile& folder);
  void note_own_model(const SharedFile& file);
  void collide(const SharedFile& file, const Path& name, const FileOwner& owner,
               std::string_view deed) const;
  bool make_way(const SharedFile& file, bool is_truncated);
  void claim(const SharedFile& file, bool is_contested);
  void claim_renamed_drafts();

  const AttemptRequest& request_;
  const PrivateNames& private_names_;
  FileOwners& owners_;
  Workspace workspace_;
  Path trial_dir_;

  WrittenFiles written_;
  /// The files that it last read as another trial had left them.
  std::set<Path> read_from_others_;
  /// The patterns of the models that it has written, and of those of siblings that it has read.
  std::set<Path> models_written_;
  std::map<Path, std::pair<SharedFile, FileOwner>> models_read_;
  /// Siblings' models and results that it has looked at, by their real paths.
  std::map<Path, std::pair<SharedFile, FileOwner>> borrowed_;
  /// The models that it has read and that no sibling made.
  std::set<Path> starting_points_;
  /// Paths that it competes for, though it may find no sibling's file there.
  std::set<Path> contested_;
  std::vector<Draft> drafts_;
  std::optional<Path> first_contested_;

  /// What is left to do once the current call has been made.
  std::vector<std::function<void()>> afterwards_;
};

}  // namespace sweepq
