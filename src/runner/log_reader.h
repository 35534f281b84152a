#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace sweepq {

/// Follows a growing file in constant memory, as the plain text that a terminal would show:
/// colour codes are dropped, and `\r` ends a line as `\n` does.
class LogReader {
 public:
  /// Gets many whole lines at a time. A line of over a mebibyte comes in pieces.
  using Sink = std::function<void(std::string_view lines)>;

  explicit LogReader(Path path) : path_(std::move(path)) {}

  std::int64_t unread_bytes() const { return size_of_file(path_) - offset_; }

  /// Reads what has been added. A last line without an end waits for more, unless `is_complete`.
  /// Returns false, and reads nothing, if that is over `most_bytes`.
  bool read(bool is_complete, const Sink& sink, std::int64_t most_bytes = INT64_MAX);

 private:
  void pass_on(std::size_t length, const Sink& sink);

  Path path_;
  std::int64_t offset_ = 0;
  std::string pending_;
};

/// The lines in a log's last `bytes`, without colours, and with progress bars in their final state.
std::string visible_tail(const Path& log, std::size_t bytes);

/// The last lines of a log that are not blank, with progress bars in their final state.
std::vector<std::string> last_lines(const Path& log, std::size_t count);

}  // namespace sweepq
