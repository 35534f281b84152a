#pragma once

#include "cli/proposal.h"

namespace sweepq {

/// `run --dry`: tests each job's conditions once, and names those that could be submitted now.
ExitStatus dry_run(const CommonOptions& common, const Proposal& proposal);

}  // namespace sweepq
