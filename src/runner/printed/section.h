#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sweepq {

/// Follows a title that is the heading of the lines below it: one that names a data set, such as
/// `Validation:` or `"val": {`, or a group of Stable Baselines, such as `| rollout/ | |`. Those
/// lines are indented, unless the title announces results or an evaluation.
class Section {
 public:
  bool is_open() const { return !heading_.empty(); }

  void open_if_title(std::string_view line);

  /// Empty once a line is no part of the section, which closes it.
  std::string_view heading_of(std::string_view line);

 private:
  std::string heading_;
  std::size_t indent_ = 0;
  /// Its lines are not indented, so it lasts until one is of training.
  bool is_flat_ = false;
  bool is_at_start_ = false;
};

}  // namespace sweepq
