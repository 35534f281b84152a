#pragma once

#include <map>
#include <string>
#include <vector>

namespace sweepq::sim {

struct Curve {
  std::string name;
  /// Each x has a value for each seed. Their mean is drawn, with a bar over their range.
  std::map<double, std::vector<double>> points;
};

struct Plot {
  std::string x_label;
  std::string y_label;
  std::vector<Curve> curves;
};

/// Both axes start at 0. Whatever the names hold, it stays text.
std::string to_svg(const Plot& plot);

}  // namespace sweepq::sim
