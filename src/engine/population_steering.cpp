#include "engine/population_steering.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "engine/population_faults.h"
#include "search/adviser.h"
#include "search/learning_curves.h"
#include "search/population.h"
#include "spec/ancestry.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

using Change = DesiredTrial::Change;

/// An entry of each origin. It keeps out trials that another search has run to their end, and the
/// children of a parent that has since been run anew.
constexpr std::string_view population_name = "(population)";

/// Ancestry as a child of this trial would have it.
Ancestry ancestry_after(const Step& step, const Member& member) {
  Ancestry ancestry = ancestry_in(member.origin)
                          .followed_by(member.id, own_params(step, member.params), member.curve);
  TrainingRecord training = member.training;
  training.steps_spent = 0;
  training.resumes = training.restarts = 0;
  ancestry.progress = training.steps - (training.counts_from_zero ? 1 : 0);
  ancestry.training = encode_training(training);
  return ancestry;
}

class PopulationSteering {
 public:
  explicit PopulationSteering(DesiredTrialsDraft& draft) : draft_(draft), step_(draft.step) {}

  void steer() {
    draft_.desired.remark = reason_to_stop_replacing(draft_);
    if (!draft_.desired.remark.empty()) {
      for (const std::size_t place : places_of(TrialState::paused)) {
        order(place, Change::resume, "trials now run to their end");
      }
    } else {
      add_first_trials();
      pause_those_due();
      if (std::ranges::none_of(entries(), [this](const auto& one) { return is_awaited(one); })) {
        compare();
      }
    }
  }

 private:
  std::vector<DesiredTrial>& entries() { return draft_.desired.entries; }
  const Member& member_at(std::size_t place) { return *draft_.member_for(entries()[place]); }
  double length() { return length_of(step_, entries().front().params).value(); }

  std::string describe_step(double step) const {
    return fmt::format("{} {:.6g}", step_.progress.value().metric, step);
  }

  std::vector<std::size_t> places_of(TrialState state) {
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < entries().size(); ++place) {
      if (draft_.state_of(entries()[place]) == state) {
        places.push_back(place);
      }
    }
    return places;
  }

  bool is_awaited(const DesiredTrial& entry) const {
    const Member* member = draft_.member_for(entry);
    return is_pending(draft_.state_of(entry)) && (member == nullptr || !member->is_spared);
  }

  std::size_t count_vacancies() {
    const std::size_t taken = entries().size() - places_of(TrialState::pruned).size() -
                              places_of(TrialState::failed).size();
    return std::max<std::size_t>(step_.search.trials.value(), taken) - taken;
  }

  void order(std::size_t place, Change change, std::string reason) {
    entries()[place].change = change;
    entries()[place].note = std::move(reason);
  }

  void add(const Params& point, const std::string& population, const Params& ancestry) {
    UpstreamValues values = draft_.from_needs;
    values.origin.push_back({std::string(population_name), {.text = population}});
    std::ranges::copy(ancestry, std::back_inserter(values.origin));
    draft_.add(trials_of_point(step_, point).at(0), values);
  }

  void add_first_trials() {
    std::vector<Observation> history;
    for (const DesiredTrial& entry : entries()) {
      if (!parent_in(entry.origin)) {
        history.push_back({own_params(step_, entry.params)});
      }
    }
    const auto wanted =
        std::min(static_cast<int>(count_vacancies()),
                 static_cast<int>(step_.search.trials.value()) - static_cast<int>(history.size()));
    for (const Params& point :
         wanted > 0 ? suggest(step_, history, wanted) : std::vector<Params>()) {
      add(point, draft_.circumstances.experiment, {});
    }
  }

  void pause_those_due() {
    for (std::size_t place = 0; place < entries().size(); ++place) {
      const Member* member = draft_.member_for(entries()[place]);
      if (member == nullptr || !member->training.is_due) {
        continue;
      }
      const TrainingRecord& training = member->training;
      if (training.has_diverged) {
        order(place, Change::prune,
              fmt::format("its {} was not finite at {}", training.metric,
                          describe_step(training.steps)));
      } else {
        order(place, Change::pause,
              "it waits to be compared with the others at " + describe_step(training.reach()));
      }
    }
  }

  /// A quick trial may overshoot a whole interval. It then stays paused for the others to catch up.
  void compare() {
    const std::vector<std::size_t> paused = places_of(TrialState::paused);
    if (paused.empty()) {
      return;
    }
    const auto reach_of = [this](std::size_t place) { return member_at(place).training.reach(); };
    const double step = reach_of(std::ranges::min(paused, {}, reach_of));
    const std::optional<double> next = next_comparison(step_.search, step, length());
    for (const std::size_t place : paused) {
      if (reach_of(place) < next.value_or(HUGE_VAL)) {
        order(place, Change::resume, "it kept its place at " + describe_step(step));
      }
    }
    if (step > 0 && is_worth_comparing(step_.search, step, length())) {
      replace_worst(paused, step);
    }
  }

  void replace_worst(std::span<const std::size_t> paused, double step) {
    const double sign = step_.objective.value().maximize ? -1 : 1;
    std::vector<Individual> population;
    for (const std::size_t place : paused) {
      const Member& member = member_at(place);
      const TrainingRecord& training = member.training;
      population.push_back({own_params(step_, member.params),
                            training.has_diverged ? NAN : sign * value_at(training.curve, step),
                            is_worth_comparing(step_.search, training.reach(), length()) &&
                                draft_.files.has_saved_work(member)});
    }
    for (const Offspring& child : breed(step_, population, count_vacancies())) {
      const Member& parent = member_at(paused[child.parent]);
      add(child.point,
          std::to_string(parent.began.value_or(TimePoint()).time_since_epoch().count()),
          ancestry_after(step_, parent).to_origin());
      if (child.replaced) {
        order(paused[*child.replaced], Change::prune,
              fmt::format("at {} its {} was {:.5g}, among the worst of {} trials; {} took its "
                          "place, with the checkpoint of {}, which had {:.5g}",
                          describe_step(step), parent.training.metric,
                          sign * population[*child.replaced].loss, population.size(),
                          short_name(entries().back().id), short_name(parent.id),
                          sign * population[child.parent].loss));
      }
    }
  }

  DesiredTrialsDraft& draft_;
  const Step& step_;
};

}  // namespace

void add_known_population(DesiredTrialsDraft& draft) {
  const Step& step = draft.step;
  for (const Member& member : draft.view.members) {
    UpstreamValues values = draft.from_needs;
    std::ranges::copy_if(member.origin, std::back_inserter(values.origin), [](const Param& entry) {
      return entry.name == population_name || is_of_ancestry(entry);
    });
    const Params params = own_params(step, member.params);
    if (find_value(member.origin, population_name) != nullptr && lies_in_space(step, params)) {
      DesiredTrial entry = draft.entry_for({trial_id(step, params), params}, values);
      if (draft.member_for(entry) == &member) {
        withhold_if_overruled(draft, draft.desired.entries.emplace_back(std::move(entry)));
      }
    }
  }
}

void steer_population(DesiredTrialsDraft& draft) {
  if (!draft.view.is_cut_short) {
    PopulationSteering(draft).steer();
  }
  draft.may_grow = std::ranges::any_of(draft.desired.entries, [&](const DesiredTrial& entry) {
    const TrialState state = draft.state_of(entry);
    return is_pending(state) || (state == TrialState::paused && !draft.view.is_cut_short);
  });
}

}  // namespace sweepq
