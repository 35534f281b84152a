#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/files.h"

namespace sweepq {

/// Keeps apart the columns that several tables of one attempt have, such as `acc` in `train.log`
/// and in `val.log`.
class CsvNames {
 public:
  explicit CsvNames(std::function<void(std::string)> warn) : warn_(std::move(warn)) {}

  /// For each file that the job opens to write, since its rows may come much later.
  void add_file(const Path& file);

  std::string name_of(const Path& file, const std::string& column);

 private:
  bool has_other_split(const Path& file) const;

  std::function<void(std::string)> warn_;
  /// For each name of a file, less its split and its numbers, the splits that it has come with.
  std::map<Path, std::set<std::string>> splits_;
  /// The file that has each name that is only a column's.
  std::map<std::string, Path> holders_;
};

}  // namespace sweepq
