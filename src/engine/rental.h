#pragma once

#include <optional>
#include <string>

#include "engine/state.h"

// How far a trial may use a target whose hosts are paid for. With a deadline, that is as far as
// RentalSet says. Without one, it is only if the trial has no other place, and then without limit.

namespace sweepq {

/// For how many more trials like this one its present target may get hosts.
int room_to_rent(const EngineState& state, const SharedTicket& ticket);

/// Why the trial is not to use that host of its present target, or any if the name is empty.
std::optional<Shortage> beyond_rental(const EngineState& state, const SharedTicket& ticket,
                                      const std::string& host);

}  // namespace sweepq
