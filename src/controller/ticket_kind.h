#pragma once

#include "controller/catalog.h"
#include "engine/trial_kind.h"

namespace sweepq {

inline policy::TrialKind kind_of(const Ticket& ticket) {
  return kind_of(assignment_of(ticket).work->experiment, decode_params(ticket.params),
                 ticket.resources);
}

}  // namespace sweepq
