#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "import/hydra/configs.h"
#include "import/reader.h"

// `python app.py -m lr=0.1,0.01` would run its jobs one after the other in a single trial. So its
// sweeps become parameters, and the command becomes that of one job.

namespace sweepq::hydra {

/// What a look at a command's script has shown.
struct ScriptFinding {
  /// Set if it is a Hydra app.
  std::optional<App> app;
  /// It surely is none, since it has another parser.
  bool has_other_parser = false;
};

/// Takes a program's words, and the folder that they are run in.
using ScriptLookup = std::function<ScriptFinding(const std::vector<std::string>&, const Path&)>;

/// Leaves any other step as it is. `folder` is the definition's, and is absolute.
void expand_multirun(Definition& step, const Path& folder, const ScriptLookup& look_at,
                     Remarks& remarks);

}  // namespace sweepq::hydra
