#pragma once

#include <cstdint>
#include <set>
#include <unordered_set>

#include "runner/loggers/file_source.h"

namespace sweepq {

/// For a logger that writes its whole history again: Lightning when a column is added, and Hugging
/// Face in each checkpoint. A record is reported once, and not at all if the job has only copied it
/// from a file that it read, as it does when it resumes.
class HistorySource : public FileSource {
 public:
  using FileSource::FileSource;

  void before(Access access, const Path& file) override;

 private:
  virtual std::unique_ptr<LogParser> history_parser_for(const Path& file) = 0;
  std::unique_ptr<LogParser> parser_for(const Path& file) final;

  /// They are not looked at until the job writes such a file, since most are its data.
  std::set<Path> files_read_;
  /// For each known record, a hash of its file up to there.
  std::unordered_set<std::uint64_t> known_;
};

}  // namespace sweepq
