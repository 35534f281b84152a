#pragma once

#include <map>
#include <vector>

#include "runner/isolation/shared_files.h"

namespace sweepq {

/// Finds out whether a job has died of a folder that another trial made. Many scripts look for a
/// folder and then make it, which fails if another does so in between. The call is not made to
/// succeed, since a script that has looked for a free name would then share it.
class MadeFolders {
 public:
  MadeFolders(const AttemptRequest& request, const PrivateNames& private_names, FileOwners& owners)
      : request_(request), private_names_(private_names), owners_(owners) {}

  /// Its record must stay locked until the call has been made.
  void before_make(const SharedFile& folder);

  /// For a job that has failed. It has at most one.
  std::vector<Collision> explain_failure() const;

  /// Forgets the job's folders that have gone again, as temporary ones have.
  void finish();

 private:
  struct Met {
    SharedFile folder;
    FileOwner maker;
  };

  bool is_first_failure_at(const Met& met) const;
  bool can_become_private(const Met& met) const;

  const AttemptRequest& request_;
  const PrivateNames& private_names_;
  FileOwners& owners_;
  std::vector<Path> made_;
  /// Other trials' folders that the job has tried to make, by the last part of their names.
  std::map<std::string, Met> met_;
};

}  // namespace sweepq
