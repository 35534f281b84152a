#include "engine/steering.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "base/units.h"
#include "engine/auto_steering.h"
#include "engine/budget.h"
#include "engine/last_steps.h"
#include "engine/population_faults.h"
#include "engine/population_steering.h"
#include "search/adviser.h"
#include "search/learning_curves.h"
#include "spec/criteria.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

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

/// The mean of each further objective over the seeds, and the worst of each excess.
void add_criteria(Observation& seen, const Step& step, std::span<const Member* const> seeds) {
  const auto count = static_cast<double>(seeds.size());
  seen.further_losses.assign(step.further_objectives.size(), 0);
  seen.excesses.clear();
  for (const Member* seed : seeds) {
    std::ranges::transform(seen.further_losses, losses_of(step.further_objectives, seed->criteria),
                           seen.further_losses.begin(),
                           [count](double sum, double loss) { return sum + (loss / count); });
    const std::vector<double> excesses = excesses_of(step.search.require, seed->criteria);
    seen.excesses.resize(excesses.size(), -HUGE_VAL);
    std::ranges::transform(
        seen.excesses, excesses, seen.excesses.begin(),
        [](double worst, double one) { return std::isnan(one) ? one : std::max(worst, one); });
  }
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
      seen.was_pruned = seen.was_pruned || is_cut_off(state);
      seen.loss = step.objective ? mean_loss(step, seeds).value_or(NAN) : NAN;
      seen.curve = mean_curve(step, seeds);
      add_criteria(seen, step, seeds);
    } else if (seen.state != Observation::State::failed) {
      seen.state = is_pending(state) ? Observation::State::pending : Observation::State::failed;
    }
  }
  return history;
}

bool has_reached_target(const Step& step, const std::vector<Observation>& history) {
  const std::optional<double>& target = step.search.target;
  return target && std::ranges::any_of(history, [&](const Observation& seen) {
           return seen.state == Observation::State::done && !seen.was_pruned &&
                  is_feasible(seen.excesses) &&
                  seen.loss <= (step.objective.value().maximize ? -*target : *target);
         });
}

/// A metric that the search goes by and no trial has, though one has run to its end. One that is
/// left from an earlier `run` does not count, so running again tries one more point.
std::optional<std::string> unseen_metric(const DesiredTrialsDraft& draft) {
  const std::vector<Member>& members = draft.view.members;
  if (std::ranges::none_of(members, [](const Member& one) {
        return one.state == TrialState::succeeded && !one.is_provisional;
      })) {
    return std::nullopt;
  }
  for (const std::string& name : criteria_of(draft.step)) {
    const bool is_first = name == draft.step.objective.value().metric;
    if (std::ranges::none_of(members, [&](const Member& one) {
          return is_first ? one.objective.has_value() : one.criteria.contains(name);
        })) {
      return name;
    }
  }
  return std::nullopt;
}

/// Whether it waits, and this `run` has not asked for it before.
bool is_new(const DesiredTrialsDraft& draft, const DesiredTrial& entry) {
  const Member* member = draft.member_for(entry);
  return draft.state_of(entry) == TrialState::waiting &&
         entry.change != DesiredTrial::Change::resume &&
         (member == nullptr || member->is_provisional);
}

/// Trials that never started were not needed, so they count as neither stopped nor failed.
void end_early(DesiredTrialsDraft& draft, std::string remark) {
  draft.desired.remark = std::move(remark);
  std::erase_if(draft.desired.entries, [&](const DesiredTrial& entry) {
    const TrialState state = draft.state_of(entry);
    return state == TrialState::queued || is_new(draft, entry) ||
           (state == TrialState::waiting && !draft.member_for(entry)->began);
  });
}

/// Ends the search at once, but for the trials that `is_spared`.
void cancel(DesiredTrialsDraft& draft, const std::string& remark,
            const std::function<bool(const Member&)>& is_spared) {
  using enum DesiredTrial::Change;
  const auto change = draft.may_pause() ? pause : prune;
  end_early(draft, remark);
  draft.desired.cancels = true;
  for (DesiredTrial& entry : draft.desired.entries) {
    if (is_pending(draft.state_of(entry)) && !is_spared(*draft.member_for(entry))) {
      entry.change = change;
      entry.note = remark;
    }
  }
}

void resume_paused(DesiredTrialsDraft& draft, const std::string& reason,
                   const std::function<bool(const Member&)>& is_wanted) {
  for (DesiredTrial& entry : draft.desired.entries) {
    if (draft.state_of(entry) == TrialState::paused && !draft.view.is_cut_short &&
        is_wanted(*draft.member_for(entry))) {
      entry.change = DesiredTrial::Change::resume;
      entry.note = reason;
    }
  }
}

/// Trials that fail before their first step spend next to nothing, so no budget would end them.
bool fails_for_free(const DesiredTrialsDraft& draft) {
  constexpr int most_in_a_row = 20;
  int in_a_row = 0;
  for (const DesiredTrial& entry : draft.desired.entries) {
    const Member* member = draft.member_for(entry);
    if (const TrialState state = draft.state_of(entry); member != nullptr && !is_pending(state)) {
      in_a_row = state == TrialState::failed && member->training.steps == 0 ? in_a_row + 1 : 0;
    }
  }
  return draft.step.search.budget && draft.step.search.is_open_ended() && in_a_row >= most_in_a_row;
}

/// A trial that is already waiting would take the place of the one that ends the search.
void hold_back_the_rest(DesiredTrialsDraft& draft) {
  std::vector<DesiredTrial> rest;
  std::vector<DesiredTrial>& entries = draft.desired.entries;
  for (DesiredTrial& entry : std::exchange(entries, {})) {
    std::vector<DesiredTrial>& list = is_new(draft, entry) ? rest : entries;
    list.push_back(std::move(entry));
  }
  if (!draft.view.is_cut_short) {
    const std::int64_t taken = std::clamp<std::int64_t>(draft.count_places(), 0, std::ssize(rest));
    std::move(rest.begin(), rest.begin() + taken, std::back_inserter(entries));
    draft.may_grow = std::ssize(rest) > taken;
    draft.desired.to_come = draft.step.search.is_open_ended() ? 0 : std::ssize(rest) - taken;
  }
}

void choose_more(DesiredTrialsDraft& draft, const std::vector<Observation>& history) {
  const Step& step = draft.step;
  const std::int64_t seeds = step.seeds.value_or(1);
  const std::int64_t places = draft.count_places();
  const auto left =
      static_cast<std::int64_t>(step.search.trials.value_or(INT64_MAX)) - std::ssize(history);
  const auto wanted =
      static_cast<int>(std::clamp<std::int64_t>((places + seeds - 1) / seeds, 0, left));
  const std::vector<Params> points =
      wanted == 0 ? std::vector<Params>{} : suggest(step, history, wanted);
  std::ranges::for_each(points, [&](const Params& point) { draft.add_point(point); });

  if (std::ssize(points) < wanted) {
    draft.desired.remark = "the search has tried every point of its space";
  } else if (wanted < left && !draft.lacks_input()) {
    draft.may_grow = true;
    draft.desired.to_come = step.search.trials && !step.search.budget ? (left - wanted) * seeds : 0;
  }
}

/// Returns whether its time or its budget has ended the search.
bool enforce_limits(DesiredTrialsDraft& draft) {
  if (const std::optional<Duration> limit = draft.step.search.time_limit;
      limit && draft.time_used() >= *limit) {
    cancel(draft, "the search used up its time_limit of " + format_duration(*limit),
           [](const Member& /*any*/) { return false; });
    return true;
  }
  const LastSteps last_steps(draft.view);
  resume_paused(draft, "it had reached its last step by the time it stopped",
                [&](const Member& member) { return last_steps.is_at_stated_end(member); });
  if (const std::optional<std::string> remark = check_budget(draft)) {
    cancel(draft, *remark,
           [&](const Member& member) { return last_steps.is_at_likely_end(member); });
    draft.may_grow = draft.count_pending() > 0;
    return true;
  }
  return false;
}

void go_on(DesiredTrialsDraft& draft, const std::vector<Observation>& history, bool is_complete) {
  const Search& search = draft.step.search;
  resume_paused(draft, "the search has time and budget for it again",
                [](const Member& /*any*/) { return true; });
  if (!is_complete && !draft.view.is_cut_short) {
    choose_more(draft, history);
  } else if ((search.target || search.budget) && !search.is_adaptive()) {
    hold_back_the_rest(draft);
  }
  draft.may_grow = draft.may_grow || ((search.time_limit || search.target || search.budget) &&
                                      draft.count_pending() > 0);
}

}  // namespace

void add_known_points(DesiredTrialsDraft& draft) {
  const Step& step = draft.step;
  std::unordered_set<std::uint64_t> points;
  for (const Member& member : draft.view.members) {
    const Params point = point_of_trial(step, own_params(step, member.params));
    if ((points.size() < step.search.trials.value_or(countless) || is_success(member.outcome)) &&
        !points.contains(hash_params(point)) && lies_in_space(step, point) &&
        draft.is_current(member)) {
      points.insert(hash_params(point));
      draft.add_point(point);
    }
  }
}

void steer(DesiredTrialsDraft& draft) {
  const Search& search = draft.step.search;
  const std::vector<Observation> history = history_of(draft);
  const bool is_complete =
      !search.is_adaptive() || history.size() >= search.trials.value_or(countless);
  const bool is_any_unfinished =
      std::ranges::any_of(draft.desired.entries, [&](const DesiredTrial& entry) {
        const TrialState state = draft.state_of(entry);
        return is_pending(state) || state == TrialState::paused;
      });
  if (is_complete && !is_any_unfinished && draft.step.is_population()) {
    draft.desired.remark = remark_on_population(draft);
  }
  if ((is_complete && !is_any_unfinished) || enforce_limits(draft)) {
    return;
  }
  if (has_reached_target(draft.step, history)) {
    end_early(draft, fmt::format("the search reached its target of {}", search.target.value()));
    draft.may_grow = search.budget && draft.count_pending() > 0;
  } else if (const std::optional<std::string> unseen = unseen_metric(draft);
             !is_complete && unseen) {
    draft.may_grow = draft.count_pending() > 0;  // One of those may yet report it.
    if (!draft.may_grow) {
      draft.desired.remark =
          fmt::format("the search ended early, since no trial has reported '{}'", *unseen);
    }
  } else if (fails_for_free(draft)) {
    end_early(draft,
              "the search ended early, since its trials keep failing before their first step");
    draft.may_grow = draft.count_pending() > 0;
  } else if (draft.step.is_population()) {
    steer_population(draft);
  } else if (search.method == Search::Method::automatic) {
    steer_automatically(draft);
  } else {
    go_on(draft, history, is_complete);
  }
}

}  // namespace sweepq
