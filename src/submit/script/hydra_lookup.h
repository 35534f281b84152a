#pragma once

#include "base/workspace.h"
#include "import/reader.h"
#include "submit/script/parser_query.h"

namespace sweepq {

/// If the step's command is a multirun of a Hydra app, makes its sweeps the step's parameters. This
/// comes before the step is read, so the script is asked with no trial's values filled in.
void take_sweeps_from_hydra(Definition& step, const Workspace& workspace, Remarks& remarks);

/// A Hydra app's options are the keys of its config, which the script alone does not show.
void add_what_hydras_config_shows(ParserAnswer& answer, const ParserQuestion& question);

}  // namespace sweepq
