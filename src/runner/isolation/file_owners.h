#pragma once

#include <map>
#include <optional>

#include "base/workspace.h"
#include "runner/isolation/owner_record.h"
#include "runner/request.h"

namespace sweepq {

/// A file that other trials can reach too.
struct SharedFile {
  /// With no link in it.
  Path real;
  /// From the working folder, or absolute if it lies elsewhere.
  Path name;
};

/// Tells one attempt whose each shared file is. A record stays locked from its first use until
/// `unlock`.
class FileOwners {
 public:
  explicit FileOwners(const AttemptRequest& request);

  /// Null if no trial has written there.
  OwnerRecord* record_of(const Path& real);
  OwnerRecord& made_record_of(const Path& real);
  void unlock() { records_.clear(); }

  /// What the record says if the file is this attempt's.
  FileOwner as_owner_of(const SharedFile& file) const;
  /// The file's owner, if that is another trial or an earlier run of this one.
  std::optional<FileOwner> other_owner_of(const SharedFile& file);
  bool is_sibling(const std::optional<FileOwner>& owner) const;

  /// Moves or links a file into its owner's folder.
  void hand_back(const Path& real, const FileOwner& owner, bool is_moved) const;
  /// Moves what ended trials have left at a place that has become private to their folders.
  void return_to_owners(const SharedFile& place) const;

 private:
  const AttemptRequest& request_;
  Workspace workspace_;
  Path trial_dir_;
  std::map<Path, OwnerRecord> records_;
};

}  // namespace sweepq
