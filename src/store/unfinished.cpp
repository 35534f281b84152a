#include "store/unfinished.h"

#include "base/json.h"
#include "store/rows.h"

namespace sweepq {

void for_each_pending_trial(Database& db, ExperimentId experiment,
                            const std::function<void(TrialId, const std::string& params)>& visit) {
  Rows rows = db.query(R"(SELECT trial, params FROM members
                          WHERE experiment = ? AND state IN ('waiting', 'queued', 'running')
                          ORDER BY position)",
                       experiment);
  TrialId trial{};
  for (std::string params; rows.next(trial, params);) {
    visit(trial, params);
  }
}

std::string any_params_of(Database& db, ExperimentId experiment) {
  return db
      .value<std::string>(
          "SELECT params FROM members WHERE experiment = ? ORDER BY position DESC LIMIT 1",
          experiment)
      .value_or("");
}

Metrics metrics_so_far(Database& db, TrialId trial) {
  const auto text = db.value<std::string>("SELECT metrics FROM trials WHERE id = ?", trial);
  return decode_metrics(text.value_or("{}"));
}

}  // namespace sweepq
