#pragma once

#include "cli/verbs.h"

namespace sweepq {

/// Prints the JSON Schema of an experiment's file, or else of sweepq.yaml.
ExitStatus schema_verb(bool is_for_config);

}  // namespace sweepq
