#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/messages.h"

// Builds what the planner is told, for real runs, forecasts and simulations alike.

namespace sweepq {

/// A type of GPU that a policy hands out.
struct GpuColumn {
  GpuKind kind;
  /// The first that was seen.
  Gpu example;
  double dollars_per_hour = 0;

  /// What its speeds are kept by.
  std::string device() const;
};

/// Adds the host's new types, and divides its price among its GPUs.
void add_columns(std::vector<GpuColumn>& columns, const std::string& target,
                 std::span<const Gpu> gpus, double dollars_per_hour);

PolicySet settings_for(const policy::Policy& policy, std::span<const GpuColumn> columns,
                       Duration round, std::vector<policy::Entity> teams);
PricesSet prices_of(std::span<const GpuColumn> columns);

/// Adds a row for the trials that ask for what `example` does.
policy::Profile add_profile(SpeedsSet& speeds, SharedTicket example, std::span<const double> rates);

/// For the examples of two profiles, which may be null.
bool ask_alike(const SharedTicket& one, const SharedTicket& other);

/// Whether a trial that asks for this may have company on its GPUs.
bool may_share_gpus(const Resources& wanted);

/// Trials that share GPUs because they asked to, or that span hosts, are left to `dispatch`.
bool is_for_policy(const Resources& wanted, const policy::Policy& policy);

}  // namespace sweepq
