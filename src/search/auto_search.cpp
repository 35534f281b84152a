// Each point that could train next, whether it is running, paused or new, is scored by how much its
// end is expected to improve on the best loss so far, and by what it costs. The best scores get the
// places.

#include "search/auto_search.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/hash.h"
#include "search/adviser.h"
#include "search/filters.h"
#include "search/training_options.h"
#include "search/training_reasons.h"

namespace sweepq {
namespace {

using enum Training::State;

/// Without a loss, unless `with_results`. `suggest` then spreads its points evenly.
std::vector<Observation> observations_of(std::span<const Training> history, bool with_results) {
  std::vector<Observation> observations;
  for (const Training& training : history) {
    Observation& seen = observations.emplace_back(Observation{training.point});
    if (with_results && (training.state == finished || training.state == failed)) {
      seen.state = training.state == failed ? Observation::State::failed : Observation::State::done;
      seen.loss = training.loss;
    }
  }
  return observations;
}

/// Whether the script reports before its end.
bool shows_a_curve(const Training& training) {
  return training.curve.size() > 1 || (training.state == running && std::isinf(training.loss)) ||
         (training.curve.size() == 1 && training.state != finished &&
          training.curve.front().step < training.length.value_or(0));
}

/// One call of `plan`, once there are curves.
class TrainingPlanner {
 public:
  TrainingPlanner(const Step& step, std::span<const Training> history, const Allowance& allowance,
                  const Axes& axes, const TrainingRuns& runs)
      : step_(step),
        history_(history),
        allowance_(allowance),
        axes_(axes),
        runs_(runs),
        costs_(axes, runs, allowance),
        builder_(step.space),
        random_(hash_bytes(fmt::format("{} {}", history.size(), steps_done()), step.search.seed)),
        places_(allowance.places) {}

  TrainingPlan plan(std::vector<double>& model_settings) {
    if (history_.size() >= opening_size() || !open()) {
      scorer_.emplace(axes_, runs_, costs_, allowance_, model_settings, random_);
      options_ = scorer_->score_runs();
      pick_leader();
      share_out_places();
    }
    return std::move(plan_);
  }

 private:
  double steps_done() const {
    double steps = 0;
    for (const TrainingRun& run : runs_.all) {
      steps += run.done * run.length;
    }
    return steps;
  }

  /// How many points get a short look before the model takes over.
  std::size_t opening_size() const {
    constexpr double most = 16;
    constexpr double share_of_budget = 0.2;
    const double look = costs_.launch_cost() +
                        std::max(costs_.launch_cost(), runs_.first_share * costs_.usual_cost());
    const double budget = costs_.spent() + costs_.left();
    const double to_spend = std::min(share_of_budget * budget, budget - costs_.usual_cost());
    double size = std::clamp(to_spend / look, 0.0, most);
    if (allowance_.points) {
      // A point that cannot pause is lost by that look.
      const auto points = static_cast<double>(history_.size() + *allowance_.points);
      size = std::min(size, points / (allowance_.may_pause ? 2 : 8));
    }
    return static_cast<std::size_t>(size);
  }

  /// Returns false, and plans nothing, if the space has no more points.
  bool open() {
    const auto to_come = static_cast<int>(opening_size() - history_.size());
    const int wanted = std::max(places_, 1);
    std::vector<Params> points = suggest(step_, observations_of(history_, false), wanted);
    if (points.empty()) {
      return false;
    }
    points.resize(std::min({points.size(), static_cast<std::size_t>(places_), points_left()}));
    plan_.new_points = std::move(points);
    int wanted_places = to_come - places_;
    for (const TrainingRun& run : runs_.all) {
      const bool has_had_its_look = costs_.cost_of(run) * run.done >= costs_.launch_cost();
      if (run.is_due() && !std::isfinite(run.loss)) {
        stop(run, why_stopped(run));
      } else if (run.is_due() && has_had_its_look && (allowance_.may_pause || !run.is_known_good) &&
                 wanted_places-- > 0) {
        stop(run, "the search opens with a short look at each of several points");
      }
    }
    return true;
  }

  std::size_t points_left() const {
    return allowance_.points.value_or(SIZE_MAX) - plan_.new_points.size();
  }

  bool is_open(const Coordinates& coordinates, Params& point) {
    if (!axes_.build(coordinates, builder_, point) ||
        !passes(point, filters_of_points(step_.space))) {
      return false;
    }
    const std::optional<Coordinates> spelled = axes_.locate(point, builder_);
    return spelled && std::ranges::count(runs_.all, *spelled, &TrainingRun::coordinates) == 0 &&
           std::ranges::count(plan_.new_points, point) == 0;
  }

  /// Writes its values to `new_point_`.
  std::optional<TrainingOption> best_new_point() {
    if (points_left() == 0 || axes_.size() == 0) {
      is_out_of_points_ = true;
      return std::nullopt;
    }
    if (history_.size() + plan_.new_points.size() < step_.search.start.size()) {
      std::optional<TrainingOption> known_good = next_listed_point();
      if (known_good) {
        known_good->score = HUGE_VAL;
      }
      return known_good;
    }
    bool is_any_too_dear = false;
    for (TrainingOption& option : scorer_->score_random_points(random_)) {
      if (!can_afford(option)) {
        is_any_too_dear = true;
      } else if (is_open(option.coordinates, new_point_)) {
        return option;
      }
    }
    return is_any_too_dear ? std::nullopt : next_listed_point();
  }

  /// One of `search.start`, or of the last that a small space has left.
  std::optional<TrainingOption> next_listed_point() {
    std::vector<Observation> taken = observations_of(history_, false);
    for (const Params& point : plan_.new_points) {
      taken.push_back({point});
    }
    const std::vector<Params> points = suggest(step_, taken, 1);
    is_out_of_points_ = points.empty();
    if (is_out_of_points_) {
      return std::nullopt;
    }
    new_point_ = points.front();
    TrainingOption option =
        scorer_->score_new({axes_.locate(new_point_, builder_).value()}).front();
    return can_afford(option) ? std::optional(std::move(option)) : std::nullopt;
  }

  bool has_finished_one() const {
    return std::ranges::any_of(runs_.all, [](const TrainingRun& run) {
      return run.is(finished) && std::isfinite(run.loss);
    });
  }

  /// Finds the most promising run that can still be finished, and sets aside what that takes.
  void pick_leader() {
    const auto rank = [this](const TrainingOption& option) {
      return std::pair(costs_.may_cover(option.full_cost), -option.end);
    };
    const auto best = std::ranges::max_element(options_, {}, rank);
    if (best != options_.end() && (costs_.may_cover(best->full_cost) || !has_finished_one())) {
      leader_ = *best;
    }
    spare_ = costs_.left();
    if (leader_ && (allowance_.may_pause || !leader_->run->is_due())) {
      spare_ -= leader_->full_cost + (leader_->run->is(paused) ? 0 : costs_.launch_cost());
    }
    for (const TrainingRun& run : runs_.all) {
      if (run.is_under_way() && !run.is_due() && !leads(&run)) {
        spare_ -= costs_.cost_of(run) * (run.next - run.done);
      }
    }
  }

  bool leads(const TrainingRun* run) const { return leader_ && leader_->run == run; }

  /// Whether it might never be finished if it gave up its place now.
  bool must_leader_go_on() const {
    // The others spend the budget too while it trains.
    const auto at_once =
        static_cast<double>(places_ + std::ranges::count_if(runs_.all, &TrainingRun::is_under_way));
    if (costs_.left() <= at_once * leader_->full_cost) {
      return true;
    }
    // What is dropped is lost: the best model so far, or the last good one that there is time for.
    constexpr double past_doubt = 0.5;
    const bool is_clear_best = leader_->run == &scorer_->best_run() &&
                               (leader_->run->done > past_doubt || allowance_.points);
    const bool is_last_hope = leader_->chance > 0.5 && costs_.left() < 1.5 * costs_.usual_cost();
    return !allowance_.may_pause && (is_clear_best || is_last_hope);
  }

  bool can_afford(const TrainingOption& option) const {
    if (leader_ ? leads(option.run) : !has_finished_one()) {
      return true;
    }
    return option.full_cost <= costs_.left() && option.next_cost <= spare_;
  }

  /// Once no new point can take its place, a run goes on only while it has a chance.
  bool is_hopeless(const TrainingOption& option) const {
    constexpr double least_chance = 0.05;
    return is_out_of_points_ && option.chance < least_chance && !option.run->is_known_good &&
           (has_finished_one() || !leads(option.run));
  }

  /// Runs that are due compete for their own places with the paused ones and with new points.
  void share_out_places() {
    std::vector<const TrainingRun*> due;
    for (const TrainingRun& run : runs_.all) {
      if (run.is_due()) {
        due.push_back(&run);
      }
    }
    std::erase_if(options_, [](const TrainingOption& option) {
      return !option.run->is_due() && !option.run->is(paused);
    });
    for (TrainingOption& option : options_) {
      option.score = leads(option.run) && must_leader_go_on() ? HUGE_VAL : option.score;
    }
    std::ranges::stable_sort(options_, std::greater{}, &TrainingOption::score);

    const std::size_t places = due.size() + static_cast<std::size_t>(places_);
    for (std::size_t place = 0; place < places; ++place) {
      const std::optional<TrainingOption> winner = take_best();
      if (!winner) {
        break;
      }
      spare_ -= leads(winner->run) ? 0 : winner->next_cost;
      if (std::erase(due, winner->run) == 0) {
        start(*winner);
      }
    }
    for (const TrainingRun* run : due) {
      stop(*run, why_stopped(*run));
    }
  }

  std::optional<TrainingOption> take_best() {
    std::optional<TrainingOption> fresh = best_new_point();
    const auto known = std::ranges::find_if(options_, [this](const TrainingOption& option) {
      return can_afford(option) && !is_hopeless(option);
    });
    if (known == options_.end() || (fresh && fresh->score > known->score)) {
      return fresh;
    }
    TrainingOption best = std::move(*known);
    options_.erase(known);
    return best;
  }

  /// A winner that has to wait for another's place is chosen again once that is free.
  void start(const TrainingOption& winner) {
    if (winner.run == nullptr) {
      scorer_->avoid(winner.coordinates);
    }
    if (places_ == 0) {
      return;
    }
    --places_;
    if (winner.run == nullptr) {
      plan_.new_points.push_back(new_point_);
      return;
    }
    const bool is_for_budget = winner.score == HUGE_VAL && winner.full_cost > costs_.left() / 2;
    plan_.changes.push_back(
        {winner.run->index, TrainingChange::Kind::resume,
         fmt::format("{}, and {}{}", standing_of(*winner.run), prospects_of(winner),
                     is_for_budget ? "; the rest of the budget goes to finishing it" : "")});
  }

  void stop(const TrainingRun& run, const std::string& reason) {
    const bool pauses = allowance_.may_pause && std::isfinite(run.loss);
    plan_.changes.push_back({run.index,
                             pauses ? TrainingChange::Kind::pause : TrainingChange::Kind::drop,
                             fmt::format("{}, and {}", standing_of(run), reason)});
  }

  std::string why_stopped(const TrainingRun& run) const {
    const auto found = std::ranges::find(options_, &run, &TrainingOption::run);
    if (found == options_.end()) {
      return "a training seldom recovers from that";
    }
    if (!can_afford(*found)) {
      return found->full_cost > costs_.left()
                 ? "what is left of the budget would not finish it"
                 : "the rest of the budget is needed to finish a more promising trial";
    }
    return prospects_of(*found) +
           (is_hopeless(*found) ? "" : "; another point was worth more for its cost");
  }

  std::string standing_of(const TrainingRun& run) const {
    return describe_standing(step_.objective.value(), run);
  }

  std::string prospects_of(const TrainingOption& option) const {
    return describe_chance(step_.objective.value(), option, scorer_->best_run());
  }

  const Step& step_;
  std::span<const Training> history_;
  const Allowance& allowance_;
  const Axes& axes_;
  const TrainingRuns& runs_;
  TrainingCosts costs_;
  PointBuilder builder_;
  Random random_;
  std::optional<OptionScorer> scorer_;

  std::vector<TrainingOption> options_;
  std::optional<TrainingOption> leader_;
  Params new_point_;
  /// What is left of the budget once the leader is finished, and the others reach a checkpoint.
  double spare_ = 0;
  bool is_out_of_points_ = false;
  int places_;
  TrainingPlan plan_;
};

}  // namespace

TrainingPlan AutoSearch::plan(const Step& step, std::span<const Training> history,
                              const Allowance& allowance) {
  const Axes axes(step.space);
  const TrainingRuns runs(step, axes, history);
  if (std::ranges::any_of(runs.all, [](const auto& run) { return shows_a_curve(*run.training); })) {
    return TrainingPlanner(step, history, allowance, axes, runs).plan(model_settings_);
  }
  const auto count = static_cast<int>(
      std::min<std::uint64_t>(allowance.places, allowance.points.value_or(UINT64_MAX)));
  return {.new_points = suggest(step, observations_of(history, true), count)};
}

bool AutoSearch::is_due(double judged_step, double step, std::optional<double> length) {
  return step > judged_step && step >= next_checkpoint(judged_step, length.value_or(0)) &&
         step < length.value_or(HUGE_VAL);
}

}  // namespace sweepq
