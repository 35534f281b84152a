#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/outcome.h"

namespace sweepq {

/// Takes back the latest values of some metrics, for as long as their steps are in the range.
struct Purge {
  std::set<std::string> names;
  std::optional<std::int64_t> from;
  std::optional<std::int64_t> to;
};

/// Values that a logger has recorded together.
struct LoggedRecord {
  std::optional<std::int64_t> step;
  Metrics values;
  /// Milliseconds since 1970, for a logger whose records must be put in order.
  std::int64_t time = 0;
  /// For a logger that writes its history again, the file in which that history began.
  const Path* origin = nullptr;
  /// For a table's row: a number that goes up when the table is written anew, and its other cells.
  std::uint64_t version = 0;
  std::string text;
  /// In place of values.
  std::optional<Purge> purge;
};

/// TensorBoard and MLflow record step 0 when the script gives none. A name that comes at step 0
/// twice in a row is taken to have no steps.
class DefaultSteps {
 public:
  std::optional<std::int64_t> step_of(const std::string& name, std::int64_t recorded);

 private:
  std::set<std::string> at_zero_;
};

/// Writes an attempt's `logged.jsonl`, which is made with its first line. A line is one record:
///
///   {"source":"tensorboard","step":120,"values":{"epoch":3.0,"val/acc":0.91}}
///
/// `step` may be absent. A value that is not finite is "nan", "inf" or "-inf". A `Purge` is:
///
///   {"source":"tensorboard","purge":["val/acc"],"from":100}
class LoggedFile {
 public:
  explicit LoggedFile(Path path) : path_(std::move(path)) {}

  /// Some loggers record one value at a time. Those of one step are joined, so that a metric is on
  /// the same line as its epoch.
  void add(std::string_view source, LoggedRecord record);

  /// Holds back a record that has only just come, since more of its step may follow. What the disk
  /// refuses is kept for the next call.
  void flush();

  /// Writes all that is left, or throws.
  void finish();

 private:
  bool continues_line(std::string_view source, const LoggedRecord& record) const;
  void end_line();
  void add_purge(std::string_view source, const Purge& purge);
  void try_to_write();
  void write();

  Path path_;
  std::string source_;
  LoggedRecord line_;
  bool is_line_new_ = false;
  std::string unwritten_;
  bool is_disk_refusing_ = false;
};

}  // namespace sweepq
