// Proposes the point that is expected to add most to the hypervolume of the front, times its chance
// of being feasible. Each objective and each excess has a Gaussian process of its own. With one
// objective, this is the constrained expected improvement of Gardner et al. (2014).

#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>
#include <numbers>
#include <utility>
#include <vector>

#include "base/pareto.h"
#include "search/acquisition.h"
#include "search/gaussian_process.h"
#include "search/hypervolume.h"
#include "search/model.h"
#include "spec/criteria.h"

namespace sweepq {
namespace {

using Losses = std::vector<double>;
using Processes = std::vector<const GaussianProcess*>;

/// Adds the log of the chance that a belief is below a bound, and appends its derivatives.
void add_log_chance(Expectation& score, const Belief& belief, double bound) {
  constexpr double far_tail = -25;
  const double z = (bound - belief.mean) / belief.deviation;
  const double log_density = -((z * z) + std::log(2 * std::numbers::pi)) / 2;
  const double log_chance =
      z > far_tail ? std::log(std::erfc(-z / std::numbers::sqrt2) / 2) : log_density - std::log(-z);
  const double by_z = z > far_tail ? std::exp(log_density - log_chance) : -z;
  score.value += log_chance;
  score.by_mean.push_back(-by_z / belief.deviation);
  score.by_deviation.push_back(-by_z * z / belief.deviation);
}

class FeasibleGain : public Acquisition {
 public:
  /// With no `gain`, there are no `objectives`, and only the chance counts.
  FeasibleGain(std::optional<HypervolumeGain> gain, Processes objectives, const Processes& excesses)
      : gain_(std::move(gain)), processes_(std::move(objectives)) {
    processes_.insert(processes_.end(), excesses.begin(), excesses.end());
  }

  std::vector<double> scores_at(const std::vector<Coordinates>& points) const override {
    std::vector<std::vector<Belief>> by_point(points.size());
    for (const GaussianProcess* process : processes_) {
      const std::vector<Belief> beliefs = process->beliefs_at(points);
      for (std::size_t i = 0; i < points.size(); ++i) {
        by_point[i].push_back(beliefs[i]);
      }
    }
    std::vector<double> scores;
    for (const std::vector<Belief>& beliefs : by_point) {
      scores.push_back(score_of(beliefs).value);
    }
    return scores;
  }

  double score_with_slopes(const Coordinates& point, std::vector<double>& slopes) const override {
    std::vector<Belief> beliefs;
    for (const GaussianProcess* process : processes_) {
      beliefs.push_back(process->belief_with_slopes(point));
    }
    const Expectation score = score_of(beliefs);
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      slopes[axis] = 0;
      for (std::size_t i = 0; i < beliefs.size(); ++i) {
        slopes[axis] += (score.by_mean[i] * beliefs[i].mean_slopes[axis]) +
                        (score.by_deviation[i] * beliefs[i].deviation_slopes[axis]);
      }
    }
    return score.value;
  }

 private:
  Expectation score_of(std::span<const Belief> beliefs) const {
    Expectation score = gain_ ? gain_->at(beliefs) : Expectation{.value = 1};
    for (std::size_t i = 0; i < score.by_mean.size(); ++i) {
      score.by_mean[i] /= score.value;
      score.by_deviation[i] /= score.value;
    }
    score.value = std::log(score.value);
    for (std::size_t i = score.by_mean.size(); i < beliefs.size(); ++i) {
      add_log_chance(score, beliefs[i], processes_[i]->scaled(0));
    }
    return score;
  }

  std::optional<HypervolumeGain> gain_;
  /// Those of the objectives come first.
  Processes processes_;
};

/// Where the results of one objective lie.
class LossRange {
 public:
  /// They are sorted, and not all the same.
  explicit LossRange(const std::vector<Measurement>& results)
      : best_(results.front().loss), ties_(std::ranges::count(results, best_, &Measurement::loss)) {
    const std::ptrdiff_t last = std::ssize(results) - 1;
    const auto gap_at_quartile = [&](std::ptrdiff_t quartile) {
      return results[ties_ + ((last - ties_) * quartile / 4)].loss - best_;
    };
    spread_ = std::min(gap_at_quartile(3), 100 * gap_at_quartile(2));
  }

  /// Some way beyond the front, so that widening the front pays too. An exploded loss may be on
  /// the front for its other objectives, and must not make all volume lie on its side.
  double reference_for(double front_best, double front_worst, double reach) const {
    const double end = std::min(front_worst, front_best + (10 * spread_));
    const double margin = std::max(0.1 * (end - front_best), reach * spread_);
    return std::nextafter(end + margin, HUGE_VAL);
  }

  /// Results that tie for the best have probably met a bound, such as the smallest model's size. A
  /// process knows of no bounds, and would send point after point to get below it.
  double weight_below(double front_best) const {
    constexpr double least = 1e-6;
    return front_best > best_ ? 1 : std::max(std::pow(0.03, ties_ - 1), least);
  }

 private:
  double best_;
  std::ptrdiff_t ties_;
  /// From the best to the upper quartile of the others, unless that has exploded.
  double spread_ = 0;
};

class ParetoBayes : public Model {
 public:
  ParetoBayes(const Axes& axes, const Evidence& evidence)
      : axes_(axes),
        prior_weight_(std::min(
            1.0, 10 / static_cast<double>(evidence.done.size() + evidence.failed.size()))) {
    model_excesses(evidence);
    model_objectives(evidence.done);
    constexpr std::size_t most_assumed = 300;
    const std::span<const Coordinates> pending = evidence.pending;
    for (const Coordinates& point : pending.last(std::min(pending.size(), most_assumed))) {
      assume(point);
    }
  }

  std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) override {
    const bool has_front = !feasible_.empty() && !objectives_.empty();
    if (is_lost_ || (!has_front && excesses_.empty())) {
      return std::nullopt;
    }
    const FeasibleGain acquisition = has_front ? FeasibleGain(gain(random), objectives_, excesses_)
                                               : FeasibleGain(std::nullopt, {}, excesses_);
    const SearchHints hints{.leaders = leaders_, .prior_weight = prior_weight_, .is_open = is_open};
    std::optional<Coordinates> best = acquire(axes_, acquisition, hints, random);
    if (best) {
      assume(*best);
    }
    return best;
  }

 private:
  /// Sorts the results. Null if they are all the same.
  const GaussianProcess* fit(std::vector<Measurement>& results) {
    constexpr std::size_t most_lessons = 200;
    constexpr std::size_t most_results = 600;
    std::ranges::stable_sort(results, {}, &Measurement::loss);
    if (results.front().loss == results.back().loss) {
      return nullptr;
    }
    return &processes_.emplace_back(axes_, thin_out(results, most_lessons),
                                    thin_out(results, most_results));
  }

  /// Failing is one more way to be infeasible. As a bad loss, it would spoil every objective's
  /// process.
  void model_excesses(const Evidence& evidence) {
    std::vector<std::vector<Measurement>> columns(evidence.done.front().excesses.size() + 1);
    for (const Result& result : evidence.done) {
      for (std::size_t i = 0; i < result.excesses.size(); ++i) {
        columns[i].push_back({result.coordinates, result.excesses[i]});
      }
      columns.back().push_back({result.coordinates, -1});
    }
    for (const Coordinates& failure : evidence.failed) {
      columns.back().push_back({failure, 1});
    }
    for (std::vector<Measurement>& column : columns) {
      if (const GaussianProcess* process = fit(column)) {
        excesses_.push_back(process);
      } else {
        is_lost_ = is_lost_ || column.front().loss > 0;
      }
    }
  }

  /// Leaves out an objective that is the same everywhere.
  void model_objectives(std::span<const Result> done) {
    std::vector<Losses> kept(done.size());
    for (std::size_t objective = 0; objective <= done.front().further_losses.size(); ++objective) {
      std::vector<Measurement> column;
      for (const Result& result : done) {
        column.push_back({result.coordinates, result.losses()[objective]});
      }
      if (const GaussianProcess* process = fit(column)) {
        objectives_.push_back(process);
        ranges_.emplace_back(column);
        for (std::size_t i = 0; i < done.size(); ++i) {
          kept[i].push_back(done[i].losses()[objective]);
        }
      }
    }
    std::vector<Coordinates> places;
    for (std::size_t i = 0; i < done.size(); ++i) {
      if (is_feasible(done[i].excesses)) {
        feasible_.push_back(std::move(kept[i]));
        places.push_back(done[i].coordinates);
      }
    }
    for (const std::size_t index : pareto_front(feasible_)) {
      leaders_.push_back(places[index]);
    }
    for (std::size_t i = 0; i < done.size() && feasible_.empty(); ++i) {
      leaders_.push_back(done[i].coordinates);
    }
  }

  /// Takes a point to turn out just as expected, so that the next one goes elsewhere.
  void assume(const Coordinates& point) {
    const auto expected = [&point](const GaussianProcess* process) {
      return process->unscaled(process->beliefs_at({point}).front().mean);
    };
    Losses losses;
    std::ranges::transform(objectives_, std::back_inserter(losses), expected);
    if (std::ranges::all_of(losses, [](double loss) { return std::isfinite(loss); }) &&
        std::ranges::all_of(excesses_, [&](const auto* one) { return expected(one) <= 0; })) {
      feasible_.push_back(std::move(losses));
    }
    for (GaussianProcess& process : processes_) {
      process.assume(point);
    }
  }

  /// Now and then the reference point lies far out, since the front may go on beyond a gap.
  HypervolumeGain gain(Random& random) const {
    const double reach = random.below(8) == 0 ? 1.2 : 0.4;
    std::vector<Losses> front;
    for (const std::size_t index : pareto_front(feasible_)) {
      front.push_back(feasible_[index]);
    }
    std::vector<HypervolumeGain::Dimension> dimensions;
    for (std::size_t i = 0; i < objectives_.size(); ++i) {
      const auto [best, worst] =
          std::ranges::minmax(front, {}, [i](const Losses& point) { return point[i]; });
      dimensions.push_back({objectives_[i], ranges_[i].reference_for(best[i], worst[i], reach),
                            ranges_[i].weight_below(best[i])});
    }
    return {dimensions, std::move(front)};
  }

  const Axes& axes_;
  double prior_weight_;
  /// A deque, since the two lists point into it.
  std::deque<GaussianProcess> processes_;
  Processes objectives_;
  Processes excesses_;
  /// One for each objective.
  std::vector<LossRange> ranges_;
  /// Of the feasible results, and of the running points that are expected to be.
  std::vector<Losses> feasible_;
  std::vector<Coordinates> leaders_;
  /// All results break a condition by the same amount, so nothing says where it holds.
  bool is_lost_ = false;
};

}  // namespace

std::unique_ptr<Model> fit_pareto_bayes(const Axes& axes, const Evidence& evidence) {
  return std::make_unique<ParetoBayes>(axes, evidence);
}

}  // namespace sweepq
