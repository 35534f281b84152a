#include "engine/steering.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <iterator>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "base/units.h"
#include "search/adviser.h"
#include "search/learning_curves.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

void add_point(DesiredTrialsDraft& draft, const Params& point) {
  for (const PlannedTrial& trial : trials_of_point(draft.step, point)) {
    draft.add(trial, draft.from_needs);
  }
}

/// In losses, and as far as each seed that has reported has come.
std::vector<CurveSample> mean_curve(const Step& step, std::vector<const Member*> seeds) {
  std::erase_if(seeds, [](const Member* seed) { return seed->curve.empty(); });
  if (seeds.empty()) {
    return {};
  }
  const auto reach = [](const Member* seed) { return seed->curve.back().step; };
  std::vector<CurveSample> curve = std::ranges::min(seeds, {}, reach)->curve;
  const double weight =
      (step.objective.value().maximize ? -1 : 1) / static_cast<double>(seeds.size());
  for (CurveSample& sample : curve) {
    sample.value = 0;
    for (const Member* seed : seeds) {
      sample.value += weight * value_at(seed->curve, sample.step);
    }
  }
  return curve;
}

/// A point's trials stand next to each other.
std::vector<Observation> history_of(const DesiredTrialsDraft& draft) {
  const Step& step = draft.step;
  std::vector<Observation> history;
  std::vector<const Member*> seeds;
  for (const DesiredTrial& entry : draft.desired.entries) {
    Params point = point_of_trial(step, own_params(step, entry.params));
    if (history.empty() || history.back().point != point) {
      history.push_back({std::move(point), Observation::State::done});
      seeds.clear();
    }
    Observation& seen = history.back();
    if (const TrialState state = draft.state_of(entry); is_success(state)) {
      seeds.push_back(draft.member_for(entry));
      seen.was_pruned = seen.was_pruned || state == TrialState::pruned;
      seen.loss = step.objective ? mean_loss(step, seeds).value_or(NAN) : NAN;
      seen.curve = mean_curve(step, seeds);
    } else if (seen.state != Observation::State::failed) {
      seen.state = is_pending(state) ? Observation::State::pending : Observation::State::failed;
    }
  }
  return history;
}

std::int64_t count_pending(const DesiredTrialsDraft& draft) {
  return std::ranges::count_if(draft.desired.entries, [&](const DesiredTrial& entry) {
    return is_pending(draft.state_of(entry));
  });
}

/// How many more trials could start about now.
std::int64_t count_places(const DesiredTrialsDraft& draft) {
  const std::int64_t pending = count_pending(draft);
  const auto running = std::ranges::count_if(draft.desired.entries, [&](const DesiredTrial& entry) {
    return draft.state_of(entry) == TrialState::running;
  });
  return std::min(draft.circumstances.room - (pending - running),
                  draft.step.max_parallel.value_or(INT_MAX) - pending);
}

bool has_reached_target(const Step& step, const std::vector<Observation>& history) {
  const std::optional<double>& target = step.search.target;
  return target && std::ranges::any_of(history, [&](const Observation& seen) {
           return seen.state == Observation::State::done && !seen.was_pruned &&
                  seen.loss <= (step.objective.value().maximize ? -*target : *target);
         });
}

/// Whether a trial has run to its end, and yet no trial has the objective. One that is left from an
/// earlier `run` does not count, so running again tries one more point.
bool is_blind(const DesiredTrialsDraft& draft) {
  const std::vector<Member>& members = draft.view.members;
  return std::ranges::none_of(members,
                              [](const Member& one) { return one.objective.has_value(); }) &&
         std::ranges::any_of(members, [](const Member& one) {
           return one.state == TrialState::succeeded && !one.is_provisional;
         });
}

/// Trials that never started were not needed, so they count as neither stopped nor failed.
void end_early(DesiredTrialsDraft& draft, std::string remark) {
  draft.desired.remark = std::move(remark);
  std::erase_if(draft.desired.entries, [&](const DesiredTrial& entry) {
    const Member* member = draft.member_for(entry);
    const TrialState state = draft.state_of(entry);
    return state == TrialState::queued ||
           (state == TrialState::waiting &&
            (member == nullptr || member->is_provisional || !member->began));
  });
}

/// A trial that is already waiting would take the place of the one that reaches the target.
void hold_back_the_rest(DesiredTrialsDraft& draft) {
  std::vector<DesiredTrial> rest;
  std::vector<DesiredTrial>& entries = draft.desired.entries;
  for (DesiredTrial& entry : std::exchange(entries, {})) {
    const Member* member = draft.member_for(entry);
    const bool is_new = draft.state_of(entry) == TrialState::waiting &&
                        (member == nullptr || member->is_provisional);
    (is_new ? rest : entries).push_back(std::move(entry));
  }
  if (!draft.view.is_cut_short) {
    const std::int64_t taken = std::clamp<std::int64_t>(count_places(draft), 0, std::ssize(rest));
    std::move(rest.begin(), rest.begin() + taken, std::back_inserter(entries));
    draft.desired.to_come = std::ssize(rest) - taken;
    draft.may_grow = draft.desired.to_come > 0;
  }
}

void choose_more(DesiredTrialsDraft& draft, const std::vector<Observation>& history) {
  const Step& step = draft.step;
  const std::int64_t seeds = step.seeds.value_or(1);
  const std::int64_t places = count_places(draft);
  const auto left =
      static_cast<std::int64_t>(step.search.trials.value_or(INT64_MAX)) - std::ssize(history);
  const auto wanted =
      static_cast<int>(std::clamp<std::int64_t>((places + seeds - 1) / seeds, 0, left));
  const std::vector<Params> points =
      wanted == 0 ? std::vector<Params>{} : suggest(step, history, wanted);
  std::ranges::for_each(points, [&](const Params& point) { add_point(draft, point); });

  const bool lacks_input =
      std::ranges::count(draft.desired.entries, TrialState::failed, &DesiredTrial::withheld) > 0;
  if (std::ssize(points) < wanted) {
    draft.desired.remark = "the search has tried every point of its space";
  } else if (wanted < left && !lacks_input) {
    draft.may_grow = true;
    draft.desired.to_come = step.search.trials ? (left - wanted) * seeds : 0;
  }
}

}  // namespace

void add_known_points(DesiredTrialsDraft& draft) {
  const Step& step = draft.step;
  std::unordered_set<std::uint64_t> points;
  for (const Member& member : draft.view.members) {
    const Params params = own_params(step, member.params);
    const Params point = point_of_trial(step, params);
    if ((points.size() < step.search.trials.value_or(countless) || is_success(member.outcome)) &&
        !points.contains(hash_params(point)) && lies_in_space(step, point) &&
        draft.member_for(draft.entry_for({trial_id(step, params), params}, draft.from_needs)) ==
            &member) {
      points.insert(hash_params(point));
      add_point(draft, point);
    }
  }
}

void steer(DesiredTrialsDraft& draft) {
  const Search& search = draft.step.search;
  const std::vector<Observation> history = history_of(draft);
  const bool is_same_search = describe_changes(draft.view.basis, draft.desired.basis).empty();
  const bool is_complete =
      !search.is_adaptive() || history.size() >= search.trials.value_or(countless);
  if (is_complete && count_pending(draft) == 0) {
    return;
  }
  if (search.time_limit && is_same_search && draft.circumstances.time_used >= *search.time_limit) {
    end_early(draft, fmt::format("the search used up its time_limit of {}",
                                 format_duration(*search.time_limit)));
    draft.desired.cancels = true;
  } else if (has_reached_target(draft.step, history)) {
    end_early(draft, fmt::format("the search reached its target of {}", search.target.value()));
  } else if (!is_complete && is_blind(draft)) {
    draft.may_grow = count_pending(draft) > 0;  // One of those may yet report it.
    if (!draft.may_grow) {
      draft.desired.remark = fmt::format("the search ended early, since no trial has reported '{}'",
                                         draft.step.objective.value().metric);
    }
  } else {
    if (!is_complete && !draft.view.is_cut_short) {
      choose_more(draft, history);
    } else if (search.target && !search.is_adaptive()) {
      hold_back_the_rest(draft);
    }
    draft.may_grow =
        draft.may_grow || ((search.time_limit || search.target) && count_pending(draft) > 0);
  }
}

}  // namespace sweepq
