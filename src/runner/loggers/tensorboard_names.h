#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/files.h"

namespace sweepq {

/// TensorBoard tells series apart by folder as well as by tag, but a folder's name mostly differs
/// from trial to trial. This gives each series of one attempt a name that is the same in all
/// trials.
class TensorBoardNames {
 public:
  explicit TensorBoardNames(std::function<void(std::string)> warn) : warn_(std::move(warn)) {}

  void add_file(const Path& file) { folders_.insert(file.parent_path()); }

  /// Ask once for each series. The answer depends on the files and the series so far.
  std::string name_of(const Path& file, const std::string& tag);

 private:
  void warn_of_second(const std::string& first, const std::string& second) const;
  std::string usual_name_of(const Path& file, const std::string& tag) const;
  bool has_other_split(const Path& folder, const std::string& split) const;

  std::function<void(std::string)> warn_;
  std::set<Path> folders_;
  /// For each name that has been given, its folder without the numbers in it.
  std::map<std::string, Path> holders_;
};

}  // namespace sweepq
