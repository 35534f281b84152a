#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sweepq {

/// A process's variables. Values are bytes, and need not be UTF-8.
class Variables {
 public:
  static Variables current();

  /// Reads `NAME=value` entries that each end with a NUL, as in /proc/PID/environ.
  static Variables decode(std::string_view bytes);
  std::string encode() const;

  std::optional<std::string> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void unset(std::string_view name);

  const std::vector<std::string>& entries() const { return entries_; }

 private:
  std::vector<std::string> entries_;
};

/// One of this process's variables. An empty one counts as unset.
std::optional<std::string> variable(const char* name);

}  // namespace sweepq
