// Each point that could train next, whether it is running, paused or new, is scored by how much its
// end is expected to improve on the best loss so far, and by what it costs. The best scores get the
// places. The constants were tuned with bench/curves.py.

#include "search/auto_search.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "base/hash.h"
#include "search/acquisition.h"
#include "search/adviser.h"
#include "search/filters.h"
#include "search/spending.h"
#include "search/training_runs.h"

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

bool is_under_way(const TrainingRun& run) {
  return run.is(running) || run.is(waiting);
}

/// A point that could train next.
struct Contender {
  /// Null for a new point.
  const TrainingRun* run = nullptr;
  Params point;
  Coordinates coordinates;
  /// Its expected end, on the model's scale, and its chance of ending better than the best so far.
  double end = 0;
  double chance = 0;
  /// Up to its next checkpoint, and up to its end. Both include a launch, if it needs one.
  double next_cost = 0;
  double full_cost = 0;
  double score = 0;
};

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
        spending_(axes, runs, allowance),
        builder_(step.space),
        random_(hash_bytes(fmt::format("{} {}", history.size(), steps_done()), step.search.seed)),
        places_(allowance.places) {}

  TrainingPlan plan(std::vector<double>& model_settings) {
    if (history_.size() >= opening_size() || !open()) {
      weigh_runs(model_settings);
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
    const double look =
        spending_.launch_cost() +
        std::max(spending_.launch_cost(), runs_.first_share * spending_.usual_cost());
    const double budget = spending_.spent() + spending_.left();
    const double to_spend = std::min(share_of_budget * budget, budget - spending_.usual_cost());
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
      const bool has_had_its_look = spending_.cost_of(run) * run.done >= spending_.launch_cost();
      if (run.is_due() && !std::isfinite(run.loss)) {
        stop(run, why_stopped(run));
      } else if (run.is_due() && has_had_its_look &&
                 (allowance_.may_pause || !is_known_good(run)) && wanted_places-- > 0) {
        stop(run, "the search opens with a short look at each of several points");
      }
    }
    return true;
  }

  bool is_known_good(const TrainingRun& run) const { return run.index < step_.search.start.size(); }

  std::size_t points_left() const {
    return allowance_.points.value_or(SIZE_MAX) - plan_.new_points.size();
  }

  void weigh_runs(std::vector<double>& model_settings) {
    // Once there are many runs, one more changes little.
    const bool learns = runs_.all.size() < 32 || random_.below(5) == 0;
    evidence_.emplace(runs_.all);
    model_.emplace(axes_, evidence_->curves, model_settings, learns);
    std::vector<std::size_t> unfinished;
    for (std::size_t i = 0; i < evidence_->runs.size(); ++i) {
      const TrainingRun& run = *evidence_->runs[i];
      if (std::isfinite(run.loss) && (is_under_way(run) || run.is(paused))) {
        unfinished.push_back(i);
      }
    }
    const std::vector<Belief> beliefs = model_->ends_of(unfinished);
    for (std::size_t i = 0; i < unfinished.size(); ++i) {
      contenders_.push_back(weigh(*evidence_->runs[unfinished[i]], beliefs[i]));
    }
    for (const TrainingRun& run : runs_.all) {
      if (run.is_tie || (is_under_way(run) && !run.has_loss())) {
        to_avoid_.push_back(run.coordinates);
      }
    }
  }

  /// `cost` is that of a whole training, of which it would next do `from` to `to`.
  Contender weigh(const Belief& belief, double cost, double from, double to, double launch) const {
    // A gain that is hardly more than noise is not worth having.
    constexpr double least_gain = 0.2;
    constexpr double cost_weight = 0.7;
    constexpr double launch_weight = 1;
    const double next_cost = cost * std::max(to - from, shortest_share);
    const double z = (evidence_->best - belief.mean) / belief.deviation;
    const double gain = log_expected_improvement(belief, evidence_->best - least_gain);
    return {.end = belief.mean,
            .chance = std::erfc(-z / std::numbers::sqrt2) / 2,
            .next_cost = launch + next_cost,
            .full_cost = launch + (cost * (1 - from)),
            .score = gain - (cost_weight * std::log(cost / spending_.usual_cost())) -
                     (launch_weight * std::log1p(launch / next_cost))};
  }

  Contender weigh(const TrainingRun& run, const Belief& belief) const {
    constexpr double for_a_tie = -2;
    constexpr double for_known_good = 2;
    // A point that is dropped is lost, and one that is paused may lose some work.
    const double for_going_on = allowance_.may_pause ? 0.1 : 1;
    Contender contender = weigh(belief, spending_.cost_of(run), run.done, run.next,
                                run.is(paused) ? spending_.launch_cost() : 0);
    contender.run = &run;
    contender.score += (run.is_tie ? for_a_tie : 0) + (is_known_good(run) ? for_known_good : 0) +
                       (run.is(running) ? for_going_on : 0) -
                       (balance_weight * spending_.excess_between(run.done, run.next));
    return contender;
  }

  /// The logarithm of how much faster the points run out than they should.
  double excess_of_points() const {
    if (!allowance_.points) {
      return -HUGE_VAL;
    }
    const auto used = static_cast<double>(history_.size());
    const double all = used + static_cast<double>(*allowance_.points);
    const double whole = spending_.usual_cost();
    // Without a budget, a search takes about as much as successive halving would.
    const double budget = std::isfinite(spending_.left()) ? spending_.spent() + spending_.left()
                                                          : whole * std::max(4.0, all / 8);
    return std::log(used / all) - std::log((spending_.spent() + whole) / budget);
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

  /// Best first.
  std::vector<Contender> weigh_new(const std::vector<Coordinates>& points) const {
    // New points hold more surprises than the model knows of.
    constexpr double surprise = 1.22;
    constexpr double crowd_weight = 1;
    const double excess =
        std::max(spending_.excess_between(0, runs_.first_share), excess_of_points());
    const std::vector<double> crowds = model_->count_near(points, to_avoid_);
    std::vector<Contender> weighed;
    for (Belief& belief : model_->ends_at(points)) {
      const std::size_t i = weighed.size();
      belief.deviation *= surprise;
      Contender& contender = weighed.emplace_back(weigh(
          belief, spending_.cost_at(points[i]), 0, runs_.first_share, spending_.launch_cost()));
      contender.coordinates = points[i];
      contender.score -= (balance_weight * excess) + (crowd_weight * std::log1p(crowds[i]));
    }
    std::ranges::sort(weighed, std::greater{}, &Contender::score);
    return weighed;
  }

  std::optional<Contender> best_new_point() {
    constexpr std::size_t most_leaders = 5;
    if (points_left() == 0 || axes_.size() == 0) {
      is_out_of_points_ = true;
      return std::nullopt;
    }
    std::vector<Coordinates> leaders;
    for (std::size_t i = 0; i < std::min(evidence_->runs.size(), most_leaders); ++i) {
      leaders.push_back(evidence_->runs[i]->coordinates);
    }
    bool is_any_too_dear = false;
    if (history_.size() + plan_.new_points.size() >= step_.search.start.size()) {
      for (Contender& contender : weigh_new(draw_widely(axes_, leaders, random_))) {
        is_any_too_dear = is_any_too_dear || !can_afford(contender);
        if (can_afford(contender) && is_open(contender.coordinates, contender.point)) {
          return contender;
        }
      }
    }
    return is_any_too_dear ? std::nullopt : next_listed_point();
  }

  /// One of `search.start`, or of the last that a small space has left.
  std::optional<Contender> next_listed_point() {
    std::vector<Observation> taken = observations_of(history_, false);
    for (const Params& point : plan_.new_points) {
      taken.push_back({point});
    }
    for (Params& point : suggest(step_, taken, 1)) {
      Contender contender = weigh_new({axes_.locate(point, builder_).value()}).front();
      contender.point = std::move(point);
      return can_afford(contender) ? std::optional(contender) : std::nullopt;
    }
    is_out_of_points_ = true;
    return std::nullopt;
  }

  bool has_finished_one() const {
    return std::ranges::any_of(runs_.all, [](const TrainingRun& run) {
      return run.is(finished) && std::isfinite(run.loss);
    });
  }

  /// Finds the most promising run that can still be finished, and sets aside what that takes.
  void pick_leader() {
    const auto rank = [this](const Contender& contender) {
      return std::pair(spending_.may_cover(contender.full_cost), -contender.end);
    };
    const auto best = std::ranges::max_element(contenders_, {}, rank);
    if (best != contenders_.end() &&
        (spending_.may_cover(best->full_cost) || !has_finished_one())) {
      leader_ = *best;
    }
    spare_ = spending_.left();
    if (leader_ && (allowance_.may_pause || !leader_->run->is_due())) {
      spare_ -= leader_->full_cost + (leader_->run->is(paused) ? 0 : spending_.launch_cost());
    }
    for (const TrainingRun& run : runs_.all) {
      if (is_under_way(run) && !run.is_due() && !leads(&run)) {
        spare_ -= spending_.cost_of(run) * (run.next - run.done);
      }
    }
  }

  bool leads(const TrainingRun* run) const { return leader_ && leader_->run == run; }

  /// Whether it might never be finished if it gave up its place now.
  bool must_leader_go_on() const {
    // The others spend the budget too while it trains.
    const auto at_once =
        static_cast<double>(places_ + std::ranges::count_if(runs_.all, is_under_way));
    if (spending_.left() <= at_once * leader_->full_cost) {
      return true;
    }
    // What is dropped is lost: the best model so far, or the last good one that there is time for.
    constexpr double past_doubt = 0.25;
    const bool is_clear_best =
        leader_->run == evidence_->best_run && leader_->run->done > past_doubt;
    const bool is_last_hope =
        leader_->chance > 0.5 && spending_.left() < 1.5 * spending_.usual_cost();
    return !allowance_.may_pause && (is_clear_best || is_last_hope);
  }

  bool can_afford(const Contender& contender) const {
    if (leader_ ? leads(contender.run) : !has_finished_one()) {
      return true;
    }
    return contender.full_cost <= spending_.left() && contender.next_cost <= spare_;
  }

  /// Once no new point can take its place, a run goes on only while it has a chance.
  bool is_hopeless(const Contender& contender) const {
    constexpr double least_chance = 0.05;
    return is_out_of_points_ && contender.chance < least_chance && !is_known_good(*contender.run) &&
           (has_finished_one() || !leads(contender.run));
  }

  /// Runs that are due compete for their own places with the paused ones and with new points.
  void share_out_places() {
    std::vector<const TrainingRun*> due;
    for (const TrainingRun& run : runs_.all) {
      if (run.is_due()) {
        due.push_back(&run);
      }
    }
    std::erase_if(contenders_, [](const Contender& contender) {
      return !contender.run->is_due() && !contender.run->is(paused);
    });
    for (Contender& contender : contenders_) {
      contender.score = leads(contender.run) && must_leader_go_on() ? HUGE_VAL : contender.score;
    }
    std::ranges::stable_sort(contenders_, std::greater{}, &Contender::score);

    const std::size_t places = due.size() + static_cast<std::size_t>(places_);
    for (std::size_t place = 0; place < places; ++place) {
      const std::optional<Contender> winner = take_best();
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

  std::optional<Contender> take_best() {
    std::optional<Contender> fresh = best_new_point();
    const auto known = std::ranges::find_if(contenders_, [this](const Contender& contender) {
      return can_afford(contender) && !is_hopeless(contender);
    });
    if (known == contenders_.end() || (fresh && fresh->score > known->score)) {
      return fresh;
    }
    Contender best = std::move(*known);
    contenders_.erase(known);
    return best;
  }

  /// A winner that has to wait for another's place is chosen again once that is free.
  void start(const Contender& winner) {
    if (winner.run == nullptr) {
      to_avoid_.push_back(winner.coordinates);
    }
    if (places_ == 0) {
      return;
    }
    --places_;
    if (winner.run == nullptr) {
      plan_.new_points.push_back(winner.point);
      return;
    }
    const bool is_for_budget = winner.score == HUGE_VAL && winner.full_cost > spending_.left() / 2;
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
    const auto found = std::ranges::find(contenders_, &run, &Contender::run);
    if (found == contenders_.end()) {
      return "a training seldom recovers from that";
    }
    if (!can_afford(*found)) {
      return found->full_cost > spending_.left()
                 ? "what is left of the budget would not finish it"
                 : "the rest of the budget is needed to finish a more promising trial";
    }
    return prospects_of(*found) +
           (is_hopeless(*found) ? "" : "; another point was worth more for its cost");
  }

  double value_of(double loss) const { return step_.objective.value().maximize ? -loss : loss; }

  std::string standing_of(const TrainingRun& run) const {
    const std::optional<double>& length = run.training->length;
    if (!std::isfinite(run.loss)) {
      return fmt::format("its {} was no finite number", step_.objective.value().metric);
    }
    return fmt::format("after {:g}{} steps its {} was {:.4g}", run.done * run.length,
                       length ? fmt::format(" of {:g}", *length) : "",
                       step_.objective.value().metric, value_of(run.training->loss));
  }

  std::string prospects_of(const Contender& contender) const {
    const TrainingRun& best = *evidence_->best_run;
    if (contender.run == &best) {
      return "that was the best so far";
    }
    const double percent = std::round(100 * contender.chance);
    return fmt::format("its chance of ending better than {:.4g}, the best so far, was {}",
                       value_of(best.loss),
                       percent < 1 ? "under 1%" : fmt::format("about {}%", percent));
  }

  /// The model may be wrong about how far early losses can be trusted. This keeps it from spending
  /// nearly all on short looks, or on long runs.
  static constexpr double balance_weight = 2;

  const Step& step_;
  std::span<const Training> history_;
  const Allowance& allowance_;
  const Axes& axes_;
  const TrainingRuns& runs_;
  Spending spending_;
  PointBuilder builder_;
  Random random_;
  std::optional<CurveEvidence> evidence_;
  std::optional<CurveModel> model_;

  std::vector<Contender> contenders_;
  std::optional<Contender> leader_;
  /// Points that have yet to report, and those of a plateau.
  std::vector<Coordinates> to_avoid_;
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
