#include "engine/desired_trials.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/hash.h"
#include "base/text.h"
#include "engine/desired_trials_draft.h"
#include "engine/for_each.h"
#include "engine/population_steering.h"
#include "engine/steering.h"
#include "spec/identity.h"
#include "spec/links.h"

namespace sweepq {
namespace {

bool is_input(const Param& entry) {
  return entry.name.starts_with(input_name(""));
}

/// The sample has no end, so this lists well beyond the trials that have been taken from it.
void add_start_of_sample(DesiredTrialsDraft& draft) {
  Step start = draft.step;
  start.search.trials = first_points_listed + (2 * draft.view.members.size());
  for_each_trial(start, [&](const PlannedTrial& trial) { draft.add(trial, draft.from_needs); });
}

Params basis_of(const DesiredTrialsDraft& draft) {
  const Step& step = draft.step;
  Params basis = step.identity_parts;
  std::ranges::copy_if(draft.from_needs.origin, std::back_inserter(basis),
                       [](const Param& entry) { return !entry.name.ends_with(".dir"); });
  if (step.links && !step.links->lineage.empty()) {
    const std::string& parent = step.links->lineage.front().step;
    basis.push_back({"each trial of the step " + parent,
                     {.text = to_hex(hash_params(draft.circumstances.earlier.at(parent).basis))}});
  }
  std::set<std::string> inputs;
  for (const DesiredTrial& entry : draft.desired.entries) {
    std::ranges::copy_if(entry.origin, std::back_inserter(basis), [&](const Param& part) {
      return is_input(part) && inputs.insert(part.name).second;
    });
  }
  return basis;
}

}  // namespace

bool is_result_for(TrialState state, const Step& step) {
  return state == TrialState::succeeded || (state == TrialState::pruned && step.takes_pruned()) ||
         (state == TrialState::paused && step.takes_paused());
}

DesiredTrials line_up(const StepView& view, const Circumstances& circumstances,
                      ReconcilerFiles& files) {
  const Step& step = *view.step;
  DesiredTrialsDraft draft(view, circumstances, files);
  if (step.links && step.links->for_each) {
    add_for_each(draft);
  } else if (!step.search.is_adaptive() && !step.search.is_open_ended()) {
    draft.add_all(draft.from_needs);
  } else if (draft.from_needs.withheld) {
    draft.add({trial_id(step, {})}, draft.from_needs);  // Stands for the whole search.
  } else if (!step.search.is_adaptive()) {
    add_start_of_sample(draft);
  } else if (step.is_population()) {
    add_known_population(draft);
  } else {
    add_known_points(draft);
  }
  DesiredTrials& desired = draft.desired;
  if (!draft.from_needs.withheld) {
    desired.basis = basis_of(draft);
    if (step.is_steered()) {
      steer(draft);
    }
  }
  desired.is_final = !draft.may_grow && std::ranges::count(desired.entries, TrialState::waiting,
                                                           &DesiredTrial::withheld) == 0;
  return std::move(desired);
}

std::string describe_changes(const Params& old_basis, const Params& new_basis) {
  std::vector<std::string> changed;
  const auto compare = [&](const Param& part, const Params& others) {
    const Value* other = find_value(others, part.name);
    // Inputs come and go with the values that name them.
    const bool differs = other == nullptr ? !is_input(part) : *other != part.value;
    const std::string name =
        part.name.find(' ') == std::string::npos ? "`" + part.name + "`" : part.name;
    if (differs && part.name != stamp_name && std::ranges::count(changed, name) == 0) {
      changed.push_back(name);
    }
  };
  if (old_basis.empty()) {
    return {};
  }
  std::ranges::for_each(new_basis, [&](const Param& part) { compare(part, old_basis); });
  std::ranges::for_each(old_basis, [&](const Param& part) { compare(part, new_basis); });
  if (!changed.empty()) {
    return join(changed, " and ") + " changed";
  }
  const Value* old_stamp = find_value(old_basis, stamp_name);
  const Value* new_stamp = find_value(new_basis, stamp_name);
  const bool has_rerun = old_stamp != nullptr && new_stamp != nullptr && *old_stamp != *new_stamp;
  return has_rerun ? "a step that it needs ran again" : "";
}

}  // namespace sweepq
