#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/desired_trials.h"
#include "spec/ignore_file.h"
#include "spec/links.h"
#include "targets/job.h"

namespace sweepq {

/// Reads an input again only if the size or the time of one of its files has changed. Any thread
/// may use it.
class InputHashes {
 public:
  std::string hash_of(const std::string& pattern, const std::vector<Path>& matches,
                      const std::vector<std::string>& ignore,
                      const std::optional<IgnoreFile>& ignore_file);

 private:
  struct Known {
    std::string stamps;
    std::string hash;
  };

  std::mutex mutex_;
  std::map<std::string, Known> by_pattern_;
};

/// The real files behind a step's `inputs` and glob. An input is looked at once in its lifetime.
class StepFiles final : public ReconcilerFiles {
 public:
  explicit StepFiles(std::shared_ptr<const StepContext> context,
                     std::shared_ptr<InputHashes> known = std::make_shared<InputHashes>())
      : context_(std::move(context)), known_(std::move(known)) {}

  Params fingerprints(const Params& params) override;
  std::map<std::string, std::string> ready_items(const Params& borrowed, const Params& origin,
                                                 bool is_settled) override;
  bool has_saved_work(const Member& member) override;
  std::string restored_parameter(const Member& member) override;

  /// Gives each new trial that has a parent a copy of that one's folder. Returns what went wrong.
  std::optional<std::string> copy_parents_folders(const StepView& view,
                                                  const DesiredTrials& desired) const;

  /// Throws if one of a trial's inputs is missing. It reads none.
  void require_inputs(const Params& params) const;

  /// The name of an input that is not as a trial's origin says. Empty if there is none.
  std::string changed_input(const Params& params, const Params& origin);

 private:
  Path config_of(const Member& member) const;
  std::string pattern_of(const Input& input, const Params& params) const;
  std::vector<Path> matches_of(const Input& input, const std::string& pattern) const;
  std::string from_project(const Input& input, const std::string& pattern) const;
  bool is_ready(const Path& match, const Params& params, const Bindings& bindings,
                bool is_settled) const;

  std::shared_ptr<const StepContext> context_;
  std::shared_ptr<InputHashes> known_;
  /// By a trial's last attempt.
  std::map<AttemptId, std::string> restored_parameters_;
  /// By pattern.
  std::map<std::string, std::string> hashes_;
  /// The editions of the matches that were found ready.
  std::map<Path, std::string> ready_;
};

}  // namespace sweepq
