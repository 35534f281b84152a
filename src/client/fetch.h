#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "results/ranking.h"

// A `Source` is whatever answers requests, such as a Client or a Reader.

namespace sweepq {

/// Adds the step's next trials to `set`, whose rows then have their values only decoded, but for
/// those with a schedule to show. Returns whether there were any.
template <class Source>
bool fetch_page(Source& source, const std::string& experiment, std::size_t step, ResultSet& set) {
  const std::int64_t after = set.results.empty() ? 0 : set.results.back().row.position;
  ResultsReply page = source.ask(ResultsRequest{experiment, step, after});
  set.layout = std::move(page.layout);
  for (TrialRow& row : page.trials) {
    Params params = decode_params(row.params);
    if (row.ancestry.empty()) {
      std::string().swap(row.params);
    }
    set.results.push_back({std::move(row), std::move(params)});
  }
  return !page.trials.empty();
}

/// The trials of each step of these experiments, in the step's own order.
template <class Source>
std::vector<ResultSet> fetch_results(Source& source, const std::vector<std::string>& experiments) {
  std::vector<ResultSet> sets;
  for (const std::string& experiment : experiments) {
    for (std::size_t step = 0; step == 0 || step < sets.back().layout.steps; ++step) {
      ResultSet& set = sets.emplace_back();
      while (fetch_page(source, experiment, step, set)) {
      }
    }
  }
  return sets;
}

/// One for each step.
template <class Source>
std::vector<Layout> fetch_layouts(Source& source, const std::string& experiment) {
  std::vector<Layout> steps;
  while (steps.empty() || steps.size() < steps.back().steps) {
    steps.push_back(source.ask(ResultsRequest{experiment, steps.size(), INT64_MAX}).layout);
  }
  return steps;
}

}  // namespace sweepq
