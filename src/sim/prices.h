#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "base/enum_names.h"
#include "base/files.h"

namespace sweepq::sim {

/// Dollars per GPU-hour as time goes by. Before its first record, that record holds.
class PriceHistory {
 public:
  explicit PriceHistory(double flat) : records_{{0, flat}} {}
  /// Prices by time, at least one.
  explicit PriceHistory(std::map<double, double> records) : records_(std::move(records)) {}

  double at(double time) const;
  std::optional<double> next_change(double after) const;

  /// Of one GPU for that time.
  double dollars(double from, double to) const;

  /// At each time, the lower of the two.
  PriceHistory cheapest_with(const PriceHistory& other) const;

 private:
  std::map<double, double> records_;
};

/// By GPU type.
using Prices = std::map<std::string, PriceHistory>;

enum class Cloud : std::uint8_t { aws, azure, gcp };
inline constexpr auto cloud_names = name_values<Cloud>("aws", "azure", "gcp");

/// The cheapest of the clouds' prices for v100, p100 and k80. `folder` has Gavel's layout of spot
/// price logs; GCP's rates are flat, and need none. Throws Error if a cloud has no logs there.
Prices read_cloud_prices(const Path& folder, std::span<const Cloud> clouds);

/// Those whose logs are in the folder.
std::vector<Cloud> clouds_logged_in(const Path& folder);

}  // namespace sweepq::sim
