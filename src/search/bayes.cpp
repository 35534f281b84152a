// Proposes the point with the highest expected improvement under a Gaussian process. It works with
// the logarithm, which still has a slope where the improvement is tiny (Ament et al., 2023).

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "search/gaussian_process.h"
#include "search/minimise.h"
#include "search/model.h"
#include "search/tune.h"

namespace sweepq {
namespace {

// These bound the cost, however long the history is.
constexpr std::size_t most_lessons = 200;
constexpr std::size_t most_results = 600;
constexpr std::size_t most_pending = 300;

/// Best first, with the failures as bad as the worst result.
std::vector<Result> results_of(const Evidence& evidence) {
  std::vector<Result> results = evidence.done;
  double worst = results.back().loss;
  if (worst == results.front().loss) {  // Then only failing or not tells points apart.
    std::ranges::for_each(results, [](Result& result) { result.loss = 0; });
    worst = 1;
  }
  for (const Coordinates& failure : evidence.failed) {
    results.push_back({failure, worst});
  }
  return results;
}

/// Half are the best, and half are spread evenly over the other ranks, down to the worst.
std::vector<Result> thin_out(const std::vector<Result>& results, std::size_t count) {
  if (results.size() <= count) {
    return results;
  }
  const std::size_t half = count / 2;
  std::vector<Result> kept(results.begin(), results.begin() + static_cast<std::ptrdiff_t>(half));
  for (std::size_t i = 1; i <= half; ++i) {
    kept.push_back(results[half - 1 + (i * (results.size() - half) / half)]);
  }
  return kept;
}

/// The log of the expected improvement, and its derivatives.
struct Improvement {
  double logarithm = 0;
  double by_mean = 0;
  double by_deviation = 0;

  Improvement(const Belief& belief, double best) {
    constexpr double far_tail = -25;
    const double z = (best - belief.mean) / belief.deviation;
    const double log_density = -(z * z + std::log(2 * std::numbers::pi)) / 2;
    // The improvement of a standard normal is density + z * chance.
    double by_z = 0;
    if (z > far_tail) {
      const double chance = std::erfc(-z / std::numbers::sqrt2) / 2;
      const double standard = std::exp(log_density) + (z * chance);
      logarithm = std::log(standard);
      by_z = chance / standard;
    } else {
      logarithm = log_density - std::log((z * z) + 3);
      by_z = -z - (2 * z / ((z * z) + 3));
    }
    logarithm += std::log(belief.deviation);
    by_mean = -by_z / belief.deviation;
    by_deviation = (1 - (z * by_z)) / belief.deviation;
  }
};

struct Candidate {
  Coordinates coordinates;
  double score = 0;
};

class Bayes : public Model {
 public:
  Bayes(const Axes& axes, const Evidence& evidence, const std::vector<Result>& results)
      : axes_(axes),
        done_(evidence.done),
        process_(axes, thin_out(results, most_lessons), thin_out(results, most_results)),
        prior_weight_(std::min(1.0, 10 / static_cast<double>(results.size()))) {
    const std::span<const Coordinates> pending = evidence.pending;
    for (const Coordinates& point : pending.last(std::min(pending.size(), most_pending))) {
      process_.assume(point);
    }
  }

  std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) override {
    std::optional<Candidate> best;
    for (Candidate& start : starts(is_open, random)) {
      Candidate top = climb(std::move(start), is_open, random);
      if (!best || top.score > best->score) {
        best = std::move(top);
      }
    }
    if (!best) {
      return std::nullopt;
    }
    process_.assume(best->coordinates);
    return best->coordinates;
  }

 private:
  /// Weights and normal distributions count for less as results come in (Hvarfner et al., 2022).
  double prior_score(std::size_t axis, double coordinate) const {
    return coordinate == absent ? 0 : prior_weight_ * std::log(axes_[axis].density_at(coordinate));
  }

  double score_of(const Coordinates& point, const Improvement& improvement) const {
    double score = improvement.logarithm;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      score += prior_score(axis, point[axis]);
    }
    return score;
  }

  /// The best of the points that are open, best first.
  std::vector<Candidate> pick(std::vector<Coordinates> points, std::size_t count,
                              const IsOpen& is_open) const {
    if (points.empty()) {
      return {};
    }
    const std::vector<Belief> beliefs = process_.beliefs_at(points);
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t i = 0; i < points.size(); ++i) {
      ranked.emplace_back(-score_of(points[i], {beliefs[i], process_.best_mean()}), i);
    }
    std::ranges::sort(ranked);
    std::vector<Candidate> picked;
    for (const auto& [negated_score, i] : ranked) {
      if (picked.size() < count && is_open(points[i])) {
        picked.push_back({std::move(points[i]), -negated_score});
      }
    }
    return picked;
  }

  /// Some from anywhere, and some from close to the best results.
  std::vector<Candidate> starts(const IsOpen& is_open, Random& random) const {
    std::vector<Coordinates> far(static_cast<std::size_t>(TUNE(NF, 300)));
    std::vector<Coordinates> near(static_cast<std::size_t>(TUNE(NN, 100)));
    std::ranges::generate(far, [&] { return axes_.draw(random); });
    std::ranges::generate(near, [&] { return draw_near_the_best(random); });
    std::vector<Candidate> picked =
        pick(std::move(far), static_cast<std::size_t>(TUNE(SF2, 4)), is_open);
    std::ranges::move(pick(std::move(near), 2, is_open), std::back_inserter(picked));
    return picked;
  }

  Coordinates draw_near_the_best(Random& random) const {
    constexpr std::size_t leaders = 5;
    Coordinates point = done_[random.below(std::min(done_.size(), leaders))].coordinates;
    const double reach = 0.3 * std::pow(0.01, random.uniform());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (point[axis] != absent && axes_[axis].is_ordered()) {
        point[axis] = std::clamp(point[axis] + (reach * random.normal()), 0.0, 1.0);
      } else if (random.uniform() < reach) {
        point[axis] = absent;
      }
    }
    axes_.settle(point, random);
    return point;
  }

  /// Takes turns at sliding along ordered axes and at hopping between levels.
  Candidate climb(Candidate here, const IsOpen& is_open, Random& random) const {
    constexpr int most_rounds = 5;
    const auto move_to_best_of = [&](std::vector<Coordinates> points) {
      for (Coordinates& point : points) {
        axes_.settle(point, random);
      }
      std::vector<Candidate> best = pick(std::move(points), 1, is_open);
      const bool is_better = !best.empty() && best.front().score > here.score;
      if (is_better) {
        here = std::move(best.front());
      }
      return is_better;
    };
    move_to_best_of(way_to(slide(here.coordinates, true), here.coordinates));
    if (has_steps(here.coordinates)) {
      move_to_best_of(way_to(slide(here.coordinates, false), here.coordinates));
    }
    for (int round = 0; round < most_rounds && move_to_best_of(hops(here.coordinates, random));
         ++round) {
      move_to_best_of(way_to(slide(here.coordinates, false), here.coordinates));
    }
    return here;
  }

  bool has_steps(const Coordinates& point) const {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (point[axis] != absent && axes_[axis].is_ordered() && !axes_[axis].is_continuous()) {
        return true;
      }
    }
    return false;
  }

  /// The goal, and places short of it, in case it is excluded.
  static std::vector<Coordinates> way_to(const Coordinates& goal, const Coordinates& start) {
    std::vector<Coordinates> points;
    for (const double share : {1.0, 0.75, 0.5, 0.25}) {
      Coordinates& point = points.emplace_back(start);
      for (std::size_t axis = 0; axis < point.size(); ++axis) {
        point[axis] = std::lerp(start[axis], goal[axis], share);
      }
    }
    return points;
  }

  /// Uphill along the continuous axes. If `ignores_steps`, along all that are ordered.
  Coordinates slide(const Coordinates& start, bool ignores_steps) const {
    Descent descent{
        .lower = start, .upper = start, .first_step = 0.02, .least_gain = TUNE(AG, 0.003)};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (start[axis] != absent &&
          (ignores_steps ? axes_[axis].is_ordered() : axes_[axis].is_continuous())) {
        descent.lower[axis] = 0;
        descent.upper[axis] = 1;
      }
    }
    const auto negated_score = [this](const Coordinates& point, std::vector<double>& gradient) {
      const Belief belief = process_.belief_with_slopes(point);
      const Improvement improvement(belief, process_.best_mean());
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        gradient[axis] = -((improvement.by_mean * belief.mean_slopes[axis]) +
                           (improvement.by_deviation * belief.deviation_slopes[axis]) +
                           (prior_weight_ * axes_[axis].log_density_slope_at(point[axis])));
      }
      return -score_of(point, improvement);
    };
    return minimise(negated_score, start, descent);
  }

  /// The points that differ by one step on an ordered axis, or by the level of another.
  std::vector<Coordinates> hops(const Coordinates& start, Random& random) const {
    constexpr std::uint64_t most_levels = 16;
    std::vector<Coordinates> points;
    const auto hop = [&](std::size_t axis, double coordinate) {
      if (coordinate != start[axis]) {
        points.emplace_back(start)[axis] = coordinate;
      }
    };
    for (std::size_t index = 0; index < axes_.size(); ++index) {
      const Axis& axis = axes_[index];
      if (start[index] == absent || axis.is_continuous()) {
        continue;
      }
      if (axis.is_ordered()) {
        hop(index, axis.snap(start[index] - axis.spacing_at(start[index])));
        hop(index, axis.snap(start[index] + axis.spacing_at(start[index])));
        continue;
      }
      for (std::uint64_t i = 0; i < std::min(axis.levels(), most_levels); ++i) {
        hop(index, axis.middle_of(axis.levels() > most_levels ? random.below(axis.levels()) : i));
      }
    }
    return points;
  }

  const Axes& axes_;
  const std::vector<Result>& done_;
  GaussianProcess process_;
  double prior_weight_;
};

}  // namespace

std::unique_ptr<Model> fit_bayes(const Axes& axes, const Evidence& evidence) {
  return std::make_unique<Bayes>(axes, evidence, results_of(evidence));
}

}  // namespace sweepq
