#pragma once

#include <string>

#include "controller/api.h"

namespace sweepq {

/// Why the trial is in its state: what it waits for, how it failed, why it was reused.
std::string reason_of(const TrialReply& trial, bool has_controller);

}  // namespace sweepq
