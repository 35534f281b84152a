#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sweepq::web {

/// The parameters of a request. Whatever reads one throws Error, naming it, for a bad value.
struct Query : std::map<std::string, std::string, std::less<>> {
  using map::map;

  /// Reads `a=1&b=x%20y`.
  static Query parse(std::string_view text);

  /// An empty one counts as absent.
  std::optional<std::string> text(std::string_view name) const;
  std::string required(std::string_view name) const;
  std::optional<double> number(std::string_view name) const;
  std::optional<std::size_t> count(std::string_view name, std::size_t least,
                                   std::size_t most) const;

  void allow_only(std::initializer_list<std::string> names) const;
};

}  // namespace sweepq::web
