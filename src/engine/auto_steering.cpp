#include "engine/auto_steering.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "engine/budget.h"
#include "engine/last_steps.h"
#include "search/auto_search.h"
#include "search/learning_curves.h"

namespace sweepq {
namespace {

using Stage = Training::State;

/// The trials of one point.
using SeedEntries = std::span<DesiredTrial>;

class AutoSteering {
 public:
  explicit AutoSteering(DesiredTrialsDraft& draft)
      : draft_(draft),
        step_(draft.step),
        sign_(step_.objective.value().maximize ? -1 : 1),
        seeds_(step_.seeds.value_or(1)),
        last_steps_(draft.view) {
    list_points();
  }

  void steer() {
    const Allowance allowed = allowance();
    const bool is_any_due = std::ranges::any_of(
        draft_.view.members, [](const Member& member) { return member.training.is_due; });
    if (allowed.places > 0 || is_any_due) {
      AutoSearch fresh;
      AutoSearch* kept = draft_.circumstances.auto_search;
      carry_out((kept != nullptr ? *kept : fresh).plan(step_, history(), allowed));
    }
    draft_.may_grow = draft_.count_pending() > 0 || has_dropped_;
    if (step_.search.trials && !step_.search.budget && draft_.may_grow) {
      const auto all = static_cast<std::int64_t>(*step_.search.trials) * seeds_;
      draft_.desired.to_come = std::max<std::int64_t>(all - std::ssize(draft_.desired.entries), 0);
    }
  }

 private:
  Params point_of(const DesiredTrial& entry) const {
    return point_of_trial(step_, own_params(step_, entry.params));
  }

  /// A point's trials stand next to each other.
  void list_points() {
    std::vector<DesiredTrial>& entries = draft_.desired.entries;
    for (auto first = entries.begin(); first != entries.end();) {
      const auto end = std::find_if(first + 1, entries.end(), [&](const DesiredTrial& entry) {
        return seeds_ == 1 || point_of(entry) != point_of(*first);
      });
      points_.emplace_back(std::exchange(first, end), end);
    }
  }

  /// One that has been asked to stop is taken to have done so.
  Stage stage_of(const DesiredTrial& entry) const {
    const Member* member = draft_.member_for(entry);
    const TrialState state = draft_.state_of(entry);
    switch (member != nullptr && is_pending(state) ? member->ends_as.value_or(state) : state) {
      case TrialState::waiting:
      case TrialState::queued:
        return Stage::waiting;
      case TrialState::running:
        return Stage::running;
      case TrialState::succeeded:
        return Stage::finished;
      case TrialState::paused:
        return Stage::paused;
      case TrialState::pruned:
      case TrialState::stopped:
        return Stage::dropped;
      default:
        return Stage::failed;
    }
  }

  bool has_seed_at(SeedEntries point, Stage stage) const {
    return std::ranges::any_of(
        point, [this, stage](const DesiredTrial& entry) { return stage_of(entry) == stage; });
  }

  Stage stage_of(SeedEntries point) const {
    using enum Stage;
    for (const Stage stage : {running, waiting, failed, paused, dropped}) {
      if (has_seed_at(point, stage)) {
        return stage;
      }
    }
    return finished;
  }

  std::vector<const Member*> members_of(SeedEntries point) const {
    std::vector<const Member*> members;
    for (const DesiredTrial& entry : point) {
      if (const Member* member = draft_.member_for(entry)) {
        members.push_back(member);
      }
    }
    return members;
  }

  /// It reaches as far as the slowest seed that runs, or as another seed got before. Each value is
  /// the mean of the seeds that have come so far.
  void add_curve(Training& training, const std::vector<const Member*>& seeds) const {
    const TrainingRecord* slowest = nullptr;
    const TrainingRecord* furthest = nullptr;
    double judged = HUGE_VAL;
    for (const Member* seed : seeds) {
      const TrainingRecord& record = seed->training;
      if (seed->outcome == TrialState::running) {
        slowest = slowest == nullptr || record.reach() < slowest->reach() ? &record : slowest;
        judged = std::min(judged, record.judged_step);
      } else if (furthest == nullptr || record.reach() > furthest->reach()) {
        furthest = &record;
      }
    }
    const double settled = furthest == nullptr ? 0 : furthest->reach();
    const TrainingRecord* pattern =
        slowest != nullptr && slowest->reach() >= settled ? slowest : furthest;
    if (pattern == nullptr) {
      return;
    }
    training.judged_step = slowest == nullptr ? settled : std::max(judged, settled);
    for (const CurveSample& sample : pattern->curve) {
      training.curve.push_back({sample.step, sign_ * mean_at(sample.step, seeds)});
    }
  }

  static double mean_at(double step, const std::vector<const Member*>& seeds) {
    double sum = 0;
    int count = 0;
    for (const Member* seed : seeds) {
      if (seed->training.reach() >= step) {
        sum += value_at(seed->training.curve, step);
        ++count;
      }
    }
    return sum / count;
  }

  Training training_of(SeedEntries point) const {
    Training training{.point = point_of(point.front()),
                      .state = stage_of(point),
                      .length = length_of(step_, point.front().params)};
    const std::vector<const Member*> seeds = members_of(point);
    add_curve(training, seeds);
    training.loss = training.curve.empty() ? NAN : training.curve.back().value;
    for (const Member* seed : seeds) {
      training.seconds += seed->training.seconds * gpus_charged(step_, seed->params);
      training.launches = std::max(training.launches, seed->training.launches);
      training.loss = seed->training.has_diverged ? HUGE_VAL : training.loss;
    }
    if (training.state == Stage::finished) {
      const double loss = mean_loss(step_, seeds).value_or(NAN);
      training.loss = std::isfinite(loss) ? loss : HUGE_VAL;
    }
    // A script may evaluate once more than its total says.
    if (training.length && !training.curve.empty()) {
      training.length = std::max(*training.length, training.curve.back().step);
    }
    return training;
  }

  std::vector<Training> history() const {
    std::vector<Training> all;
    all.reserve(points_.size());
    for (const SeedEntries point : points_) {
      all.push_back(training_of(point));
    }
    return all;
  }

  /// The median, in GPU seconds.
  double usual_launch_seconds() const {
    std::vector<double> seconds;
    for (const Member& member : draft_.view.members) {
      if (const std::optional<double> launch = member.training.launch_seconds) {
        seconds.push_back(*launch * gpus_charged(step_, member.params));
      }
    }
    std::ranges::sort(seconds);
    return seconds.empty() ? 0 : seconds[seconds.size() / 2];
  }

  /// What is left of the time limit, for as many trials at once as there are now.
  double gpu_seconds_before(Duration limit, std::int64_t places) const {
    const std::vector<DesiredTrial>& entries = draft_.desired.entries;
    const std::int64_t at_once = places + std::ranges::count_if(entries, [this](const auto& entry) {
                                   return stage_of(entry) <= Stage::running;
                                 });
    return to_seconds(limit - draft_.time_used()) *
           static_cast<double>(std::max<std::int64_t>(at_once, 1)) *
           (entries.empty() ? 1 : gpus_charged(step_, entries.back().params));
  }

  Allowance allowance() const {
    const Search& search = step_.search;
    const bool may_add = !draft_.view.is_cut_short && !draft_.lacks_input();
    const std::int64_t places = may_add ? std::max<std::int64_t>(draft_.count_places(), 0) : 0;
    const BudgetLeft left = budget_left(draft_);
    Allowance allowed{.places = static_cast<int>((places + seeds_ - 1) / seeds_),
                      .seconds = left.gpu_seconds,
                      .launch_seconds = usual_launch_seconds() * seeds_,
                      .may_pause = draft_.may_pause()};
    if (search.trials) {
      allowed.points = *search.trials - std::min<std::uint64_t>(*search.trials, points_.size());
    }
    if (left.steps) {
      allowed.steps = *left.steps / seeds_;
    }
    if (search.time_limit) {
      const double seconds = gpu_seconds_before(*search.time_limit, places);
      allowed.seconds = std::min(allowed.seconds.value_or(seconds), seconds);
    }
    return allowed;
  }

  /// Once one seed is at its end, the others are needed for the point's result.
  bool is_finishing(SeedEntries point) const {
    return std::ranges::any_of(members_of(point), [this](const Member* seed) {
      return seed->outcome == TrialState::succeeded ||
             (seed->outcome == TrialState::running && last_steps_.may_be_at_end(*seed));
    });
  }

  void change(SeedEntries point, const TrainingChange& wanted) {
    using enum DesiredTrial::Change;
    const bool resumes = wanted.kind == TrainingChange::Kind::resume;
    if (!resumes && is_finishing(point)) {
      return;
    }
    const auto stop = wanted.kind == TrainingChange::Kind::drop ? prune : pause;
    for (DesiredTrial& entry : point) {
      // One that is still stopping is left to a later round.
      const TrialState state = draft_.state_of(entry);
      const bool is_paused = state == TrialState::paused;
      if (resumes ? is_paused : is_pending(state) || (is_paused && stop == prune)) {
        entry.change = resumes ? resume : stop;
        entry.note = wanted.reason;
        has_dropped_ = has_dropped_ || entry.change == prune;
      }
    }
  }

  void carry_out(const TrainingPlan& plan) {
    for (const TrainingChange& wanted : plan.changes) {
      change(points_.at(wanted.training), wanted);
    }
    points_.clear();  // The entries are about to move.
    for (const Params& point : plan.new_points) {
      draft_.add_point(point);
    }
  }

  DesiredTrialsDraft& draft_;
  const Step& step_;
  double sign_;
  int seeds_;
  LastSteps last_steps_;
  std::vector<SeedEntries> points_;
  bool has_dropped_ = false;
};

}  // namespace

void steer_automatically(DesiredTrialsDraft& draft) {
  AutoSteering(draft).steer();
}

}  // namespace sweepq
