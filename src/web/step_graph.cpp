#include "web/step_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/json.h"
#include "results/row_json.h"
#include "web/trial_table.h"

namespace sweepq::web {

std::size_t main_step(std::span<const Layout> steps) {
  for (std::size_t place = steps.size(); place-- > 0;) {
    if (steps[place].objective) {
      return place;
    }
  }
  return steps.size() - 1;
}

Json steps_as_json(std::span<const Layout> steps, const ExperimentView& experiment) {
  std::map<std::string, std::size_t> columns;
  std::map<std::size_t, std::size_t> rows_taken;
  Json list = Json::array();
  // A step comes after those that it needs.
  for (const Layout& step : steps) {
    std::set<std::string> needs(step.needs.begin(), step.needs.end());
    if (!step.for_each.empty()) {
      needs.insert(step.for_each);
    }
    std::size_t& column = columns[step.step];
    for (const std::string& need : needs) {
      column = std::max(column, columns[need] + 1);
    }
    const auto counted = std::ranges::find(experiment.steps, step.step, &StepCounts::name);
    list.push_back({{"name", step.step},
                    {"counts", counted == experiment.steps.end() ? Counts() : counted->counts},
                    {"objective", objective_as_json(step)},
                    {"remark", step.remark},
                    {"needs", needs},
                    {"for_each", step.for_each.empty() ? Json() : Json(step.for_each)},
                    {"column", column},
                    {"row", rows_taken[column]++}});
  }
  return {{"main", steps[main_step(steps)].step}, {"steps", std::move(list)}};
}

}  // namespace sweepq::web
