#pragma once

#include "base/outcome.h"
#include "engine/messages.h"
#include "engine/ticket.h"

// Ties an attempt to the ones before it; see runner/resumption.h. These read and write files.

namespace sweepq {

/// Before the launch of any attempt but the first.
void hand_over(const Ticket& ticket);

/// False for most attempts, which are the first and end before any time limit.
bool needs_review(AttemptId attempt, const Outcome& outcome);

/// Fills in `started_over` and `repeated_earlier`, and has aggregates cover the earlier attempts.
AttemptEnded reviewed(const Ticket& ticket, AttemptEnded end);

}  // namespace sweepq
