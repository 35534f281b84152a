#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sweepq {

/// Follows a title that is the heading of the indented lines below it: one that names a data set,
/// such as `Test results:` or `"val": {`, or a group of Stable Baselines, such as `| rollout/ | |`.
class Section {
 public:
  bool is_open() const { return !heading_.empty(); }

  /// For a line without numbers.
  void open_if_title(std::string_view line);

  /// Empty once a line is indented no further than the title, which closes the section.
  std::string_view heading_of(std::string_view line);

 private:
  std::string heading_;
  std::size_t indent_ = 0;
};

}  // namespace sweepq
