#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "runner/metric_text.h"

namespace sweepq {

/// Runs the finders that have a pattern over many lines at once, which is what RE2 is fast at, and
/// hands out their values in the order of the lines.
class PatternSearch {
 public:
  explicit PatternSearch(const std::vector<MetricFinder>& finders);

  void start(std::string_view lines);
  /// Where the next match starts, or else the size of the lines.
  std::size_t next() const { return next_; }
  /// Whether it starts before `length` bytes past `place`, which is within the lines.
  bool has_match_before(const char* place, std::size_t length) const {
    return next_ < lines_.size() &&
           lines_.data() + next_ - place < static_cast<std::ptrdiff_t>(length);
  }
  /// Passes the next match. Nothing if its group is no number.
  std::optional<PrintedValue> take();

 private:
  struct Search {
    MetricFinder finder;
    std::size_t index = 0;
    std::size_t match_start = 0;
    std::size_t match_end = 0;
    std::string_view group;
  };

  void advance(Search& search, std::size_t from);
  void find_next();

  std::vector<Search> searches_;
  std::string_view lines_;
  std::size_t next_ = 0;
};

}  // namespace sweepq
