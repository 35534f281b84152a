#include "model/views.h"

#include "base/json.h"

namespace sweepq {

void to_json(Json& json, const CloudBill& value) {
  json = {{"target", value.target},
          {"instances", value.instances},
          {"hours", value.hours},
          {"spent", value.spent},
          {"dollars_per_hour", value.dollars_per_hour},
          {"budget", value.budget}};
}

std::vector<Objective> Layout::objectives() const {
  std::vector<Objective> all = further_objectives;
  if (objective) {
    all.insert(all.begin(), *objective);
  }
  return all;
}

std::optional<Objective> Layout::objective_like(std::string_view metric) const {
  for (const Objective& one : objectives()) {
    if (underlying_metric(one.metric) == underlying_metric(metric)) {
      return one;
    }
  }
  return std::nullopt;
}

}  // namespace sweepq
