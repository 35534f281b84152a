#pragma once

#include "base/clock.h"
#include "base/gpu.h"
#include "spec/host_rules.h"
#include "spec/resources.h"

namespace sweepq::cloud {

/// The part of `max_age` in which trials may run. The rest is for fetching what they leave.
Duration working_life(Duration max_age);

/// How many such hosts the trials fill, as a fraction. It errs low where the size of a GPU is not
/// known: more can be rented once the first host has been seen.
double hosts_filled_by(int trials, const Resources& trial, const HostReading& host,
                       const HostRules& rules);

}  // namespace sweepq::cloud
