#include "engine/desired_trials_draft.h"

#include <algorithm>
#include <climits>
#include <iterator>

#include "spec/identity.h"
#include "spec/invocation.h"

namespace sweepq {

DesiredTrialsDraft::DesiredTrialsDraft(const StepView& its_view,
                                       const Circumstances& its_circumstances,
                                       ReconcilerFiles& its_files)
    : view(its_view),
      step(*view.step),
      circumstances(its_circumstances),
      files(its_files),
      from_needs(upstream_values_of_needs(step, circumstances.earlier)) {
  for (const Member& member : view.members) {
    members.emplace(member.id, &member);
  }
}

DesiredTrial DesiredTrialsDraft::entry_for(const PlannedTrial& trial,
                                           const UpstreamValues& upstream_values) const {
  DesiredTrial entry{trial.id, upstream_values.borrowed, upstream_values.origin,
                     upstream_values.withheld, upstream_values.note};
  entry.params.insert(entry.params.end(), trial.params.begin(), trial.params.end());
  try {
    if (!entry.withheld && step.links) {
      check_trial(step, entry.params);
      std::ranges::move(files.fingerprints(entry.params), std::back_inserter(entry.origin));
    }
  } catch (const Error& error) {
    entry.withheld = TrialState::failed;
    entry.note = error.what();
  }
  entry.id = trial_id(step, trial.id, entry.origin);
  return entry;
}

void DesiredTrialsDraft::add(const PlannedTrial& trial, const UpstreamValues& upstream_values) {
  desired.entries.push_back(entry_for(trial, upstream_values));
}

void DesiredTrialsDraft::add_all(const UpstreamValues& upstream_values) {
  for_each_trial(step, [&](const PlannedTrial& trial) { add(trial, upstream_values); });
}

void DesiredTrialsDraft::add_point(const Params& point) {
  for (const PlannedTrial& trial : trials_of_point(step, point)) {
    add(trial, from_needs);
  }
}

const Member* DesiredTrialsDraft::member_for(const DesiredTrial& entry) const {
  const auto found = members.find(entry.id);
  return found != members.end() && found->second->origin == entry.origin ? found->second : nullptr;
}

TrialState DesiredTrialsDraft::state_of(const DesiredTrial& entry) const {
  const Member* member = member_for(entry);
  if (entry.withheld || member == nullptr || entry.change == DesiredTrial::Change::resume) {
    return entry.withheld.value_or(TrialState::waiting);
  }
  if (member->is_provisional) {
    return is_success(member->outcome) ? member->outcome : TrialState::waiting;
  }
  return member->state;
}

bool DesiredTrialsDraft::is_current(const Member& member) const {
  const Params params = own_params(step, member.params);
  return member_for(entry_for({trial_id(step, params), params}, from_needs)) == &member;
}

std::int64_t DesiredTrialsDraft::count_pending() const {
  return std::ranges::count_if(
      desired.entries, [this](const DesiredTrial& entry) { return is_pending(state_of(entry)); });
}

std::int64_t DesiredTrialsDraft::count_places() const {
  std::int64_t running = 0;
  std::int64_t leaving = 0;
  for (const DesiredTrial& entry : desired.entries) {
    if (state_of(entry) == TrialState::running) {
      ++running;
      // `auto` fills the place of one that is stopping. Others wait to see how it ends.
      const bool is_auto = step.search.method == Search::Method::automatic;
      leaving += is_auto && member_for(entry)->ends_as ? 1 : 0;
    }
  }
  const std::int64_t pending = count_pending();
  return leaving + std::min(circumstances.room - (pending - running),
                            step.max_parallel.value_or(INT_MAX) - pending);
}

bool DesiredTrialsDraft::lacks_input() const {
  return std::ranges::count(desired.entries, TrialState::failed, &DesiredTrial::withheld) > 0;
}

Duration DesiredTrialsDraft::time_used() const {
  return describe_changes(view.basis, desired.basis).empty() ? circumstances.time_used : 0ms;
}

bool DesiredTrialsDraft::may_pause() const {
  int balance = 0;
  for (const DesiredTrial& entry : desired.entries) {
    if (const Member* member = member_for(entry)) {
      balance += member->training.resumes - member->training.restarts;
    }
  }
  return step.may_pause() && balance >= 0;
}

}  // namespace sweepq
