#include "model/best.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>

#include "base/hash.h"
#include "base/pareto.h"
#include "spec/links.h"

namespace sweepq {
namespace {

Tier tier_of(const Contender& trial) {
  const auto is_finite = [](double number) { return std::isfinite(number); };
  if (!trial.value || !is_finite(*trial.value) ||
      !std::ranges::all_of(trial.further_losses, is_finite)) {
    return Tier::no_value;
  }
  if (trial.state == TrialState::succeeded) {
    return Tier::complete;
  }
  return is_cut_off(trial.state) ? Tier::pruned : Tier::unfinished;
}

/// The indices of one point's trials, in their order.
struct RankedPoint {
  std::span<std::size_t> trials;
  PointScore score;
};

}  // namespace

bool PointScore::beats(const PointScore& other, bool maximize) const {
  if (tier != other.tier) {
    return tier < other.tier;
  }
  if (mean != other.mean) {
    return maximize ? mean > other.mean : mean < other.mean;
  }
  return further_losses < other.further_losses;
}

PointScore score_of(std::span<const Contender> trials) {
  PointScore score;
  for (const Contender& trial : trials) {
    score.tier = std::min(score.tier, tier_of(trial));
  }
  if (score.tier == Tier::no_value) {
    return score;
  }
  // A value from the first epoch does not belong in a mean of final ones.
  bool is_feasible = true;
  score.further_losses.resize(trials.front().further_losses.size());
  for (const Contender& trial : trials) {
    if (tier_of(trial) == score.tier) {
      score.mean += trial.value.value_or(0);
      std::ranges::transform(score.further_losses, trial.further_losses,
                             score.further_losses.begin(), std::plus());
      is_feasible = is_feasible && trial.is_feasible;
      ++score.trials;
    }
  }
  score.mean /= score.trials;
  for (double& loss : score.further_losses) {
    loss /= score.trials;
  }
  if (!is_feasible) {
    score.tier = std::max(score.tier, Tier::infeasible);
  } else if (score.tier == Tier::complete &&
             (score.trials < std::ssize(trials) ||
              std::ranges::any_of(trials, &Contender::lacks_a_seed))) {
    score.tier = Tier::incomplete;
  }
  return score;
}

std::vector<bool> find_front(std::span<const PointScore> points, bool maximize) {
  Tier furthest = Tier::pruned;
  for (const PointScore& point : points) {
    furthest = std::min(furthest, point.tier);
  }
  std::vector<std::size_t> places;
  std::vector<std::vector<double>> losses;
  for (std::size_t place = 0; place < points.size(); ++place) {
    if (const PointScore& point = points[place]; point.tier == furthest) {
      places.push_back(place);
      losses.emplace_back(point.further_losses).push_back(maximize ? -point.mean : point.mean);
    }
  }
  std::vector<bool> is_on_front(points.size());
  for (const std::size_t index : pareto_front(losses)) {
    is_on_front[places[index]] = true;
  }
  return is_on_front;
}

std::vector<Rank> rank_contenders(std::span<const Contender> trials, bool maximize) {
  std::vector<std::size_t> order(trials.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return trials[index].point; });

  std::vector<RankedPoint> points;
  std::vector<Contender> seeds;
  for (auto next = order.begin(); next != order.end();) {
    const auto first = next;
    for (seeds.clear(); next != order.end() && trials[*next].point == trials[*first].point;
         ++next) {
      seeds.push_back(trials[*next]);
    }
    points.push_back({{first, next}, score_of(seeds)});
  }
  std::ranges::sort(points, [&](const RankedPoint& one, const RankedPoint& other) {
    return one.score.beats(other.score, maximize) ||
           (!other.score.beats(one.score, maximize) && one.trials[0] < other.trials[0]);
  });

  std::vector<bool> is_on_front(points.size());
  if (!trials.empty() && !trials.front().further_losses.empty()) {
    std::vector<PointScore> scores;
    std::ranges::transform(points, std::back_inserter(scores), &RankedPoint::score);
    is_on_front = find_front(scores, maximize);
  }

  const auto is_better_seed = [&](std::size_t one, std::size_t other) {
    return score_of(trials.subspan(one, 1)).beats(score_of(trials.subspan(other, 1)), maximize);
  };
  std::vector<Rank> ranks;
  ranks.reserve(trials.size());
  for (std::size_t place = 0; place < points.size(); ++place) {
    const RankedPoint& point = points[place];
    std::ranges::stable_sort(point.trials, is_better_seed);
    for (const std::size_t index : point.trials) {
      ranks.push_back(
          {index, place, std::max(point.score.tier, tier_of(trials[index])), is_on_front[place]});
    }
  }
  return ranks;
}

std::vector<std::string> seed_names_of(const Step& step) {
  std::vector<std::string> names;
  if (step.seeds) {
    names.emplace_back("seed");
  }
  if (step.links) {
    for (const Need& ancestor : step.links->lineage) {
      names.push_back(ancestor.step + ".seed");
    }
  }
  return names;
}

std::uint64_t point_key(const Params& params, std::span<const std::string> seed_names) {
  std::uint64_t sum = 0;
  for (const Param& param : params) {
    if (std::ranges::find(seed_names, param.name) == seed_names.end()) {
      sum += Hasher().add(param.name).add(to_string(param.value)).digest();
    }
  }
  return sum;
}

}  // namespace sweepq
