#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "runner/loggers/followed_file.h"
#include "runner/loggers/tensorboard_names.h"

namespace sweepq {

/// Turns the events of all of an attempt's files into records.
///
/// A script that lists a metric for the HParams page gives it a value at step 0, which is its final
/// result or only a placeholder. That value counts only if the metric has no other.
class TensorBoardSeries {
 public:
  explicit TensorBoardSeries(std::function<void(std::string)> warn) : names_(std::move(warn)) {}

  /// What one file has said of one tag.
  struct Tag {
    std::string name;
    DefaultSteps steps;
    bool is_last_at_zero = false;
    /// `add_hparams` lists its metrics first, and then logs them.
    bool awaits_hparams_value = false;
  };
  struct File {
    Path path;
    std::map<std::string, Tag> tags;
  };

  /// It lasts as long as this does.
  File& add_file(const Path& path);

  void add_scalar(File& file, const std::string& tag, std::int64_t step, double value,
                  const RecordSink& sink);
  void list_for_hparams(File& file, const std::string& tag, const RecordSink& sink);

  /// A writer with `purge_step` takes back what its folder has from that step on.
  void purge(const File& file, std::int64_t step, const RecordSink& sink) const;

 private:
  TensorBoardNames names_;
  std::map<Path, File> files_;
  /// How many values each name has had, other than those for the HParams page.
  std::map<std::string, std::size_t> values_;
  /// The names that have only such a value, each with the file in which a series may begin with it.
  std::map<std::string, const File*> provisional_;
  DefaultSteps hparams_steps_;
};

}  // namespace sweepq
