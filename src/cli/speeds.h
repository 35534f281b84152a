#pragma once

#include "cli/verbs.h"

namespace sweepq {

/// `gpus --speeds`. Its JSON is a throughput table, as `simulate` and `allocate` read one.
ExitStatus speeds_verb(const CommonOptions& common);

}  // namespace sweepq
