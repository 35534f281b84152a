#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runner/loggers/followed_file.h"

namespace sweepq {

bool is_epoch_column(std::string_view column);

/// Reads a table of metrics. Lightning's `metrics.csv` has a `step` column. Keras's CSVLogger,
/// Ultralytics and many scripts write a row for each epoch, with `epoch` first. Any other table is
/// left alone, since it may hold predictions, or the results of other trials.
class CsvLogParser final : public LogParser {
 public:
  /// Each record gets that `version`.
  CsvLogParser(const Path& file, std::uint64_t version)
      : may_be_lightnings_(file.filename() == "metrics.csv"), version_(version) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override;

 private:
  std::vector<std::string> cells_of(std::string_view line) const;
  bool read_header(std::vector<std::string> cells);
  LoggedRecord record_of(const std::vector<std::string>& cells) const;

  bool may_be_lightnings_;
  std::uint64_t version_;
  char delimiter_ = ',';
  std::vector<std::string> columns_;
};

}  // namespace sweepq
