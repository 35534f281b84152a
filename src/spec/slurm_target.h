#pragma once

#include "spec/document.h"
#include "spec/experiment.h"
#include "spec/resources.h"
#include "spec/slurm_rules.h"

namespace sweepq {

bool is_slurm_target(const Node& target);

SlurmRules read_slurm_rules(const Node& target);

/// Throws for what the step's kind of target cannot give, such as a second node on this machine.
void require_offered(const Resources& resources, const Step& step);
bool is_offered(const Resources& resources, const Step& step);

}  // namespace sweepq
