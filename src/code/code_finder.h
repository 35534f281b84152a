#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "code/code_hashes.h"
#include "code/project_files.h"
#include "spec/invocation.h"

namespace sweepq {

struct FoundCode {
  CodeHashes hashes;
  /// While none of these changes, the same would be found again. Some are missing scripts.
  std::map<Path, FileStamp> stamps;
  bool imports_by_value = false;
};

/// Finds a trial's code without running it: the scripts and config files that its command and
/// `setup` name, what those import or name in turn, and the variables that any of them reads.
/// Installed libraries, and files that trials write, are left out.
class CodeFinder {
 public:
  /// `spec_files` describe the sweep, and so are no code.
  CodeFinder(std::shared_ptr<const Step> step, Bindings bindings, Variables submitters,
             const std::vector<Path>& spec_files);

  /// Reads only the files that have changed since the last call.
  FoundCode find(const Params& params);

  /// Trials with the same key have the same code. It holds the values that may name a file, as in
  /// `configs/{model}.yaml`.
  std::string key_of(const Params& params) const;

 private:
  std::shared_ptr<const Step> step_;
  Bindings bindings_;
  Variables variables_;
  ProjectFiles files_;
  std::set<std::string> params_in_paths_;
  bool imports_by_value_ = false;
};

}  // namespace sweepq
