#include "client/early_warnings.h"

#include <algorithm>
#include <iterator>

#include "client/fetch.h"
#include "results/missing_metrics.h"
#include "results/same_results.h"
#include "results/selection.h"

namespace sweepq {

std::vector<std::string> EarlyWarnings::hear(std::span<const News> news) {
  constexpr std::size_t most_watched = 2000;
  std::vector<std::string> warnings;
  for (const News& one : news) {
    if (one.state != TrialState::succeeded) {
      continue;
    }
    Heard& heard = steps_[{one.experiment, one.step}];
    if (heard.is_closed) {
      continue;
    }
    std::vector<TrialResult>& results = heard.set.results;
    results.push_back({{.trial = one.attempt.trial,
                        .state = one.state,
                        .metrics = one.metrics,
                        .attempts = one.attempt.number},
                       decode_params(one.params)});
    if (results.size() == 1) {
      heard.set.layout = layout_of_step(fetch_layouts(client_, one.experiment), one.step);
      std::ranges::move(warn_of_missing_metrics(heard.set, workspace_),
                        std::back_inserter(warnings));
    }
    if (results.size() < heard.next_look) {
      continue;
    }
    const std::optional<std::string> warning =
        warn_of_same_results(heard.set, /*has_more_to_come=*/true);
    if (warning) {
      warnings.push_back(*warning);
    }
    // Ever more rarely, so that all looks together cost little more than the last.
    heard.next_look = results.size() + 1 + (results.size() / 8);
    heard.is_closed = warning || results.size() >= most_watched;
  }
  return warnings;
}

}  // namespace sweepq
