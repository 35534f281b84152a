#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "runner/loggers/file_source.h"

namespace sweepq {

/// pandas changes the last digits of a table that it reads and writes back, so these leave them
/// out.
std::string rounded_text_of(double value);
std::string rounded_text_of(const LoggedRecord& record);

/// A file's records up to some point, which the job has written or read.
struct KnownHistory {
  const Path* origin = nullptr;
  /// The most records that it has had.
  std::size_t length = 0;
};

/// For a logger that writes its whole history again: Lightning when a column is added, and Hugging
/// Face in each checkpoint. A record is reported once, and not at all if the job has only copied it
/// from a file that it read, as it does when it resumes, or adds its row to a table of all trials.
class HistorySource : public FileSource {
 public:
  using FileSource::FileSource;

  void before(Access access, const Path& file) override;

 protected:
  void report(LoggedRecord record) final;
  virtual void report_new(LoggedRecord record) { FileSource::report(std::move(record)); }

 private:
  virtual std::unique_ptr<LogParser> history_parser_for(const Path& file) = 0;
  std::unique_ptr<LogParser> parser_for(const Path& file) final;

  /// They are not looked at until the job writes such a file, since most are its data.
  std::set<Path> files_read_;
  /// A hash of each record of those, since the job may write them back in another order.
  std::unordered_set<std::uint64_t> records_read_;
  /// The files that records point to.
  std::set<Path> origins_;
  /// By a hash of its records.
  std::unordered_map<std::uint64_t, KnownHistory> known_;
};

}  // namespace sweepq
