#pragma once

#include <span>
#include <string>

#include "base/json_fwd.h"
#include "base/workspace.h"
#include "results/ranking.h"

// The JSON of every row that users see. `--json` and the dashboard's routes each promise scripts a
// form, so a result and a trial have two.

namespace sweepq {

Json experiment_as_json(const ExperimentView& experiment);
Json status_as_json(const StatusReply& status);

// For `--json`. These are text, because a `Json` would respell the numbers among parameters. JSON
// has no NaN or infinity, so such a metric is null.

/// One object with the members of `before`, then `params`, then those of `after`. Neither may be
/// empty.
std::string object_with_params(const Json& before, const Params& params, const Json& after);

std::string result_as_json(const TrialResult& result, const Layout& layout,
                           const Workspace& workspace);
std::string group_as_json(const ResultGroup& group, const Layout& layout);

/// A trial with its history, and the `reason_of` its state.
std::string explanation_as_json(const TrialReply& trial, const std::string& reason,
                                const Workspace& workspace);

// For the dashboard. A browser would respell numbers and reorder keys too, so parameters are text,
// and they and metrics are in lists. A metric that is not finite is text.

/// `result` is one of the ranked `set`. Its values are in the order of the names.
Json result_as_cells(const TrialResult& result, const ResultSet& set,
                     std::span<const std::string> param_names,
                     std::span<const std::string> metric_names);

/// What `sweepq why` tells.
Json trial_as_json(const TrialReply& trial, bool has_controller, const Workspace& workspace);
Json running_as_json(const LiveView& live);

/// `[{name, value}]`.
Json params_as_json(const Params& params);
Json objectives_as_json(const Layout& layout);
/// The first, or null.
Json objective_as_json(const Layout& layout);

}  // namespace sweepq
