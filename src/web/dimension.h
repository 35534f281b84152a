#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "spec/value.h"

namespace sweepq::web {

/// A parameter or a metric as an axis from 0 to 1, with each trial's place on it.
struct Dimension {
  enum class Scale : std::uint8_t { linear, log, category };
  struct Tick {
    double at = 0;
    std::string label;
  };

  std::string name;
  Scale scale = Scale::linear;
  /// Nothing for a trial that lacks the parameter.
  std::vector<std::optional<double>> places;
  std::vector<Tick> ticks;
  /// Only counted for categories.
  std::size_t categories = 0;
};

inline constexpr auto scale_names = name_values<Dimension::Scale>("linear", "log", "category");

/// Positive numbers that crowd at the low end get a log scale, if they may.
Dimension numeric_dimension(std::string name, std::span<const std::optional<double>> numbers,
                            bool may_be_log);

/// Numeric if every value is a number. A value is null where a trial lacks it.
Dimension param_dimension(std::string name, std::span<const Value* const> values);

}  // namespace sweepq::web
