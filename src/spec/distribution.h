#pragma once

#include <cstdint>
#include <optional>

#include "base/enum_names.h"
#include "spec/decimal.h"
#include "spec/document.h"

namespace sweepq {

/// Numbers for a search to draw from.
struct Distribution {
  enum class Kind : std::uint8_t { uniform, log_uniform, normal, log_normal, beta };

  Kind kind = Kind::uniform;
  /// The bounds, or mu and sigma, or the two shapes of a beta distribution.
  double a = 0;
  double b = 1;
  /// Draws are rounded to a multiple of this.
  std::optional<Decimal> q;
  /// Whether a draw is kept within the bounds as it is rounded.
  bool clips = true;
  /// With `q` and bounds, all the values that there are.
  std::optional<Range> multiples;
};

inline constexpr auto distribution_names =
    name_values<Distribution::Kind>("uniform", "log_uniform", "normal", "log_normal", "beta");

// Each reads one parameter, such as `{uniform: [0, 1], q: 0.1}`.

Distribution read_distribution(const Node& parameter, Distribution::Kind kind);
Range read_range(const Node& parameter);
Range read_integers(const Node& parameter);

}  // namespace sweepq
