#include "search/population.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "search/axes.h"
#include "search/filters.h"
#include "search/point_builder.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

/// Up or down by 5 to 25 per cent of the range, or else to the next listed value. The usual factors
/// of 0.8 and 1.2 could not lower a learning rate tenfold in ten comparisons.
double perturbed(const Axis& axis, double coordinate, Random& random) {
  const double distance = std::max(0.05 + (0.2 * random.uniform()), axis.spacing_at(coordinate));
  const double moved = coordinate + (random.below(2) == 0 ? distance : -distance);
  return axis.snap(std::clamp(moved, 0.0, 1.0));
}

/// Nothing if no changed point is found that is allowed and not `taken`.
std::optional<Params> perturbed_point(const Step& step, const Params& parent,
                                      std::span<const Offspring> taken, Random& random) {
  constexpr int most_tries = 100;
  const Axes axes(step.space);
  PointBuilder builder(step.space);
  const std::optional<Coordinates> start = axes.locate(parent, builder);
  for (int tries = 0; start && tries < most_tries; ++tries) {
    Coordinates coordinates = *start;
    for (const std::string& name : step.search.perturb) {
      if (const std::optional<std::size_t> axis = axes.axis_of(name, *start)) {
        coordinates[*axis] = perturbed(axes[*axis], coordinates[*axis], random);
      }
    }
    Params point;
    if (coordinates != *start && axes.build(coordinates, builder, point) &&
        passes(point, step.space.only) &&
        std::ranges::count(taken, point, &Offspring::point) == 0) {
      return point;
    }
  }
  return std::nullopt;
}

double rank_loss(const Individual& individual) {
  return std::isfinite(individual.loss) ? individual.loss : HUGE_VAL;
}

}  // namespace

double comparison_interval(const Search& search, double length) {
  constexpr double stages = 10;
  return search.interval.value_or(length / stages);
}

std::optional<double> next_comparison(const Search& search, double step, double length) {
  constexpr double rounding = 1e-9;
  const double interval = comparison_interval(search, length);
  const double next = (std::floor((step / interval) + rounding) + 1 - rounding) * interval;
  return is_worth_comparing(search, next, length) ? std::optional(next) : std::nullopt;
}

bool is_worth_comparing(const Search& search, double step, double length) {
  return step + (comparison_interval(search, length) / 2) < length;
}

std::vector<Offspring> breed(const Step& step, std::span<const Individual> population,
                             std::size_t vacancies) {
  std::vector<std::size_t> ranking(population.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, {}, [&](std::size_t i) { return rank_loss(population[i]); });
  const std::size_t quarter = std::max<std::size_t>((population.size() + 2) / 4, 1);

  std::vector<std::size_t> parents;
  std::uint64_t seed = step.search.seed;
  for (const std::size_t place : ranking) {
    const Individual& individual = population[place];
    seed += hash_params(individual.point);
    if (parents.size() < quarter && individual.may_be_parent && std::isfinite(individual.loss)) {
      parents.push_back(place);
    }
  }
  Random random(seed);
  std::vector<Offspring> children;
  const auto add_child = [&](std::optional<std::size_t> replaced) {
    const std::size_t parent = parents[children.size() % parents.size()];
    if (replaced && rank_loss(population[*replaced]) <= population[parent].loss) {
      return;
    }
    if (auto point = perturbed_point(step, population[parent].point, children, random)) {
      children.push_back({parent, std::move(*point), replaced});
    }
  };
  if (parents.empty()) {
    return {};
  }
  for (std::size_t from_last = 0; from_last < ranking.size(); ++from_last) {
    const std::size_t place = ranking[ranking.size() - 1 - from_last];
    if (from_last < quarter || !std::isfinite(population[place].loss)) {
      add_child(place);
    }
  }
  for (std::size_t filled = 0; filled < vacancies; ++filled) {
    add_child(std::nullopt);
  }
  return children;
}

}  // namespace sweepq
