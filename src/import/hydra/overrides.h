#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/document.h"

// Hydra's grammar of overrides, as far as it makes sweeps. Hydra itself reads all other values.

namespace sweepq::hydra {

/// `key=value`.
struct Override {
  /// With its `+`, `++` or `~`.
  std::string key;
  std::string value;
  SourcePosition where;

  /// Whether it stands for several values, as `a,b` and `range(3)` do.
  bool is_sweep() const;
  /// The key without those signs, and without an `@package`.
  std::string group() const;
};

/// Nothing for a word of another shape, such as a flag.
std::optional<Override> parse_override(std::string_view word, const SourcePosition& where);

/// The member of `params` that gives each trial one of its values. `list_group` is called for a
/// `glob`, and gives the names of the group's configs.
Node to_parameter(const Override& override,
                  const std::function<std::vector<std::string>()>& list_group);

}  // namespace sweepq::hydra
