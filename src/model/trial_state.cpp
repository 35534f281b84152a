#include "model/trial_state.h"

#include <numeric>

#include "base/json.h"

namespace sweepq {

SWEEPQ_JSON_NAMES(TrialState, trial_state_names)

Counts& Counts::operator+=(const Counts& more) {
  for (std::size_t state = 0; state < trials_.size(); ++state) {
    trials_[state] += more.trials_[state];
  }
  return *this;
}

std::int64_t Counts::total() const {
  return std::reduce(trials_.begin(), trials_.end());
}

std::int64_t Counts::pending() const {
  using enum TrialState;
  return (*this)[waiting] + (*this)[queued] + (*this)[running];
}

std::int64_t Counts::successes() const {
  using enum TrialState;
  return (*this)[succeeded] + (*this)[pruned] + (*this)[paused];
}

void to_json(Json& json, const Counts& value) {
  for (const std::string_view name : trial_state_names.names) {
    json[std::string(name)] = value[trial_state_names.parse(name)];
  }
}

void from_json(const Json& json, Counts& value) {
  for (const auto& [name, trials] : json.items()) {
    value[trial_state_names.parse(name)] = trials.get<std::int64_t>();
  }
}

}  // namespace sweepq
