#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sweepq {

/// Finds the settings that a script echoes before it starts to train. They look just like metrics,
/// so it goes by a title such as `Config:`, or by several usual names of settings in a row.
class Preamble {
 public:
  /// Until a line shows that training has begun.
  bool is_open() const { return bytes_left_ > 0; }

  /// Says whether the line echoes settings. It may show that the lines before it did too.
  bool hear(std::string_view line);

  /// Whether a series is one of those that were echoed.
  bool is_setting(std::string_view series) const;

 private:
  bool hear_under_title(std::string_view line);
  bool hear_usual_names(std::string_view line);

  std::size_t bytes_left_ = 1U << 16U;
  std::optional<std::size_t> indent_of_title_;
  /// The values in these lines in a row, by their names in lower case.
  std::map<std::string, std::string> values_;
  /// One of them is never reported during training.
  bool has_sure_name_ = false;
};

}  // namespace sweepq
