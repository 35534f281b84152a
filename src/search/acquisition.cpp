#include "search/acquisition.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <utility>

#include "search/minimise.h"

namespace sweepq {
namespace {

struct Candidate {
  Coordinates coordinates;
  /// With the prior's share.
  double score = 0;
};

/// The log of the expected improvement, and its derivatives.
struct Improvement {
  double logarithm = 0;
  double by_mean = 0;
  double by_deviation = 0;

  Improvement(const Belief& belief, double best) {
    constexpr double far_tail = -25;
    const double z = (best - belief.mean) / belief.deviation;
    const double log_density = -((z * z) + std::log(2 * std::numbers::pi)) / 2;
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

Coordinates draw_near_one_of(const Axes& axes, const std::vector<Coordinates>& leaders,
                             bool is_coarse, Random& random) {
  Coordinates point = leaders[random.below(leaders.size())];
  const double reach = 0.3 * std::pow(is_coarse ? 0.2 : 0.01, random.uniform());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (point[axis] != nowhere && axes[axis].is_ordered()) {
      // Wide draws would pile up at the ends, so they are mirrored back.
      const double moved = point[axis] + (reach * random.normal());
      point[axis] = is_coarse ? std::abs(std::remainder(moved, 2)) : std::clamp(moved, 0.0, 1.0);
    } else if (random.uniform() < reach) {
      point[axis] = nowhere;
    }
  }
  axes.settle(point, random);
  return point;
}

class ExpectedImprovement : public Acquisition {
 public:
  explicit ExpectedImprovement(const GaussianProcess& process) : process_(process) {}

  std::vector<double> scores_at(const std::vector<Coordinates>& points) const override {
    std::vector<double> scores;
    for (const Belief& belief : process_.beliefs_at(points)) {
      scores.push_back(Improvement(belief, process_.best_mean()).logarithm);
    }
    return scores;
  }

  double score_with_slopes(const Coordinates& point, std::vector<double>& slopes) const override {
    const Belief belief = process_.belief_with_slopes(point);
    const Improvement improvement(belief, process_.best_mean());
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      slopes[axis] = (improvement.by_mean * belief.mean_slopes[axis]) +
                     (improvement.by_deviation * belief.deviation_slopes[axis]);
    }
    return improvement.logarithm;
  }

 private:
  const GaussianProcess& process_;
};

class Climber {
 public:
  Climber(const Axes& axes, const Acquisition& acquisition, const SearchHints& hints,
          Random& random)
      : axes_(axes), acquisition_(acquisition), hints_(hints), random_(random) {}

  std::optional<Coordinates> best_draw() const {
    const std::vector<Candidate> best = pick(draw_widely(axes_, hints_.leaders, random_), 1);
    return best.empty() ? std::nullopt : std::optional(best.front().coordinates);
  }

  std::optional<Coordinates> summit() const {
    std::optional<Candidate> best;
    for (Candidate& start : starts()) {
      Candidate top = climb(std::move(start));
      if (!best || top.score > best->score) {
        best = std::move(top);
      }
    }
    return best ? std::optional(best->coordinates) : std::nullopt;
  }

 private:
  double with_prior(const Coordinates& point, double score) const {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (point[axis] != nowhere) {
        score += hints_.prior_weight * std::log(axes_[axis].density_at(point[axis]));
      }
    }
    return score;
  }

  /// The best of the points that are open, best first.
  std::vector<Candidate> pick(std::vector<Coordinates> points, std::size_t count) const {
    if (points.empty()) {
      return {};
    }
    const std::vector<double> scores = acquisition_.scores_at(points);
    std::vector<std::pair<double, std::size_t>> ranked;
    ranked.reserve(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
      ranked.emplace_back(-with_prior(points[i], scores[i]), i);
    }
    std::ranges::sort(ranked);
    std::vector<Candidate> picked;
    for (const auto& [negated_score, i] : ranked) {
      if (picked.size() < count && hints_.is_open(points[i])) {
        picked.push_back({std::move(points[i]), -negated_score});
      }
    }
    return picked;
  }

  /// Some from close to the leaders, and some from anywhere.
  std::vector<Candidate> starts() const {
    constexpr std::size_t near_draws = 100;
    constexpr std::size_t far_draws = 300;
    std::vector<Coordinates> near(near_draws);
    std::ranges::generate(
        near, [this] { return draw_near_one_of(axes_, hints_.leaders, false, random_); });
    std::vector<Candidate> picked = pick(std::move(near), 2);
    std::vector<Coordinates> far(far_draws);
    std::ranges::generate(far, [this] { return axes_.draw(random_); });
    std::ranges::move(pick(std::move(far), 4), std::back_inserter(picked));
    return picked;
  }

  /// Takes turns at sliding along ordered axes and at hopping between levels.
  Candidate climb(Candidate here) const {
    constexpr int most_rounds = 5;
    const auto move_to_best_of = [&](std::vector<Coordinates> points) {
      for (Coordinates& point : points) {
        axes_.settle(point, random_);
      }
      std::vector<Candidate> best = pick(std::move(points), 1);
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
    for (int round = 0; round < most_rounds && move_to_best_of(hops(here.coordinates)); ++round) {
      move_to_best_of(way_to(slide(here.coordinates, false), here.coordinates));
    }
    return here;
  }

  bool has_steps(const Coordinates& point) const {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (point[axis] != nowhere && axes_[axis].is_ordered() && !axes_[axis].is_continuous()) {
        return true;
      }
    }
    return false;
  }

  /// The goal, and places short of it, in case it is excluded.
  static std::vector<Coordinates> way_to(const Coordinates& goal, const Coordinates& start) {
    std::vector<Coordinates> points;
    for (const double share : {1.0, 0.75, 0.5, 0.25}) {
      points.push_back(part_way(start, goal, share));
    }
    return points;
  }

  /// Uphill along the continuous axes. If `ignores_steps`, along all that are ordered.
  Coordinates slide(const Coordinates& start, bool ignores_steps) const {
    Descent descent{.lower = start, .upper = start, .first_step = 0.02, .least_gain = 0.003};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (start[axis] != nowhere &&
          (ignores_steps ? axes_[axis].is_ordered() : axes_[axis].is_continuous())) {
        descent.lower[axis] = 0;
        descent.upper[axis] = 1;
      }
    }
    const auto negated_score = [this](const Coordinates& point, std::vector<double>& gradient) {
      const double score = acquisition_.score_with_slopes(point, gradient);
      for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
        gradient[axis] = -(gradient[axis] +
                           (hints_.prior_weight * axes_[axis].log_density_slope_at(point[axis])));
      }
      return -with_prior(point, score);
    };
    return minimise(negated_score, start, descent);
  }

  /// The points that differ by one step on an ordered axis, or by the level of another.
  std::vector<Coordinates> hops(const Coordinates& start) const {
    constexpr std::uint64_t most_levels = 16;
    std::vector<Coordinates> points;
    const auto hop = [&](std::size_t axis, double coordinate) {
      if (coordinate != start[axis]) {
        points.emplace_back(start)[axis] = coordinate;
      }
    };
    for (std::size_t index = 0; index < axes_.size(); ++index) {
      const Axis& axis = axes_[index];
      if (start[index] == nowhere || axis.is_continuous()) {
        continue;
      }
      if (axis.is_ordered()) {
        hop(index, axis.snap(start[index] - axis.spacing_at(start[index])));
        hop(index, axis.snap(start[index] + axis.spacing_at(start[index])));
        continue;
      }
      for (std::uint64_t i = 0; i < std::min(axis.levels(), most_levels); ++i) {
        hop(index, axis.middle_of(axis.levels() > most_levels ? random_.below(axis.levels()) : i));
      }
    }
    return points;
  }

  const Axes& axes_;
  const Acquisition& acquisition_;
  const SearchHints& hints_;
  Random& random_;
};

}  // namespace

double log_expected_improvement(const Belief& belief, double best) {
  return Improvement(belief, best).logarithm;
}

std::vector<Coordinates> draw_widely(const Axes& axes, const std::vector<Coordinates>& leaders,
                                     Random& random) {
  constexpr std::size_t near_draws = 40;
  constexpr std::size_t far_draws = 80;
  std::vector<Coordinates> points;
  std::generate_n(std::back_inserter(points), near_draws,
                  [&] { return draw_near_one_of(axes, leaders, /*is_coarse=*/true, random); });
  std::generate_n(std::back_inserter(points), far_draws, [&] { return axes.draw(random); });
  return points;
}

std::optional<Coordinates> acquire(const Axes& axes, const Acquisition& acquisition,
                                   const SearchHints& hints, Random& random) {
  const Climber climber(axes, acquisition, hints, random);
  return hints.is_coarse ? climber.best_draw() : climber.summit();
}

std::optional<Coordinates> acquire(const Axes& axes, const GaussianProcess& process,
                                   const SearchHints& hints, Random& random) {
  return acquire(axes, ExpectedImprovement(process), hints, random);
}

}  // namespace sweepq
