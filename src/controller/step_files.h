#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/lineup.h"
#include "spec/links.h"
#include "targets/work.h"

namespace sweepq {

/// The real files behind a step's `inputs` and glob. An input is hashed once in its lifetime.
class StepFiles final : public LineupFiles {
 public:
  explicit StepFiles(std::shared_ptr<const Work> work) : work_(std::move(work)) {}

  Params fingerprints(const Params& params) override;
  std::map<std::string, std::string> ready_items(const Params& borrowed, const Params& origin,
                                                 bool is_settled) override;

  /// Throws if one of a trial's inputs is missing. It reads none.
  void require_inputs(const Params& params) const;

 private:
  std::string pattern_of(const Input& input, const Params& params) const;
  std::vector<Path> matches_of(const Input& input, const std::string& pattern) const;
  std::string from_project(const Input& input, const std::string& pattern) const;
  bool is_ready(const Path& match, const Params& params, const Bindings& bindings,
                bool is_settled) const;

  std::shared_ptr<const Work> work_;
  /// By pattern.
  std::map<std::string, std::string> hashes_;
  /// The editions of the matches that were found ready.
  std::map<Path, std::string> ready_;
};

}  // namespace sweepq
