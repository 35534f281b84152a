#pragma once

// Who keeps, gains and loses GPUs when leases end. It is the engine's own mechanism, and differs
// from Gavel's in that accounts outlive an allocation, and preemption has a price.

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/messages.h"
#include "engine/priorities.h"

namespace sweepq::planning {

/// What the choice depends on, besides a trial's accounts.
struct Candidate {
  TrialProfiled facts;
  bool is_running = false;
  /// It is not to be given a seat just now.
  bool is_left_out = false;
};

struct Leases {
  const policy::Policy& policy;
  const policy::Speeds& speeds;
  std::span<const Slot> slots;
  Duration round;
  const std::unordered_map<JobId, Candidate>& candidates;

  /// Adds to each deficit what its share has earned since the last time, less the time seated.
  void settle(Plan& plan, TimePoint now) const;

  /// New seats for all. A running trial stays unless another's claim is worth its preemption.
  std::vector<Seat> renew(const Plan& plan, TimePoint now) const;

  /// The seats that there are, and new ones on the GPUs that are free.
  std::vector<Seat> fill(const Plan& plan, TimePoint now) const;
};

}  // namespace sweepq::planning
