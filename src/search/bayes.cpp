// Proposes the point with the highest expected improvement under a Gaussian process. Once the best
// valley has little left to give, most trials go to other valleys, which may turn out deeper.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "search/acquisition.h"
#include "search/gaussian_process.h"
#include "search/model.h"

namespace sweepq {
namespace {

// These bound the cost, however long the history is.
constexpr std::size_t most_lessons = 200;
constexpr std::size_t most_results = 600;
constexpr std::size_t most_pending = 300;

/// A valley is nearly spent once its best score is below this. Over the next `fading_scores`, the
/// chance of looking elsewhere rises to `most_leaving`.
constexpr double spent_score = -5;
constexpr double fading_scores = 4;
constexpr double most_leaving = 0.85;
/// In deviations of the results.
constexpr double least_ridge = 0.02;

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

class Bayes : public Model {
 public:
  Bayes(const Axes& axes, const Evidence& evidence, const std::vector<Result>& results)
      : axes_(axes),
        done_(std::span(evidence.done).first(std::min(evidence.done.size(), most_results / 2))),
        process_(axes, thin_out(results, most_lessons), thin_out(results, most_results)),
        prior_weight_(std::min(1.0, 10 / static_cast<double>(results.size()))) {
    const std::span<const Coordinates> pending = evidence.pending;
    for (const Coordinates& point : pending.last(std::min(pending.size(), most_pending))) {
      process_.assume(point);
    }
  }

  std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) override {
    std::optional<Candidate> best = acquire_anywhere(is_open, random);
    if (!best) {
      return std::nullopt;
    }
    if (random.uniform() < chance_of_leaving(*best)) {
      best = acquire_in_another_valley(is_open, random).value_or(*best);
    }
    process_.assume(best->coordinates);
    return best->coordinates;
  }

 private:
  static double chance_of_leaving(const Candidate& best) {
    return std::min((spent_score - best.score) / fading_scores, most_leaving);
  }

  std::optional<Candidate> acquire_anywhere(const IsOpen& is_open, Random& random) const {
    constexpr std::size_t most_leaders = 5;
    Quest quest{
        .mean_to_beat = process_.best_mean(), .prior_weight = prior_weight_, .is_open = is_open};
    for (const Result& result : done_.first(std::min(done_.size(), most_leaders))) {
      quest.leaders.push_back(result.coordinates);
    }
    return acquire(axes_, process_, quest, random);
  }

  /// Tries to improve on the best result of the deepest valley that still promises something.
  std::optional<Candidate> acquire_in_another_valley(const IsOpen& is_open, Random& random) const {
    constexpr std::size_t most_valleys = 5;
    std::vector<Coordinates> floors{done_.front().coordinates};
    const auto is_elsewhere = [&](const Coordinates& point) {
      return std::ranges::all_of(floors,
                                 [&](const Coordinates& floor) { return lie_apart(point, floor); });
    };
    for (const Result& result : done_) {
      if (floors.size() == most_valleys || !is_elsewhere(result.coordinates)) {
        continue;
      }
      const Quest quest{.mean_to_beat = process_.mean_at(result.coordinates),
                        .leaders = {result.coordinates},
                        .is_local = true,
                        .prior_weight = prior_weight_,
                        .is_open = [&](const Coordinates& point) {
                          return is_elsewhere(point) && is_open(point);
                        }};
      std::optional<Candidate> best = acquire(axes_, process_, quest, random);
      if (best && best->score > spent_score) {
        return best;
      }
      floors.push_back(result.coordinates);
    }
    return std::nullopt;
  }

  /// Whether they differ on an unordered axis, or the mean has a ridge between them.
  bool lie_apart(const Coordinates& a, const Coordinates& b) const {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (!axes_[axis].is_ordered() && a[axis] != b[axis]) {
        return true;
      }
    }
    constexpr int stretches = 6;
    const double ridge = std::max(process_.mean_at(a), process_.mean_at(b)) + least_ridge;
    for (int i = 1; i < stretches; ++i) {
      if (process_.mean_at(part_way(a, b, static_cast<double>(i) / stretches)) > ridge) {
        return true;
      }
    }
    return false;
  }

  const Axes& axes_;
  std::span<const Result> done_;
  GaussianProcess process_;
  double prior_weight_;
};

}  // namespace

std::unique_ptr<Model> fit_bayes(const Axes& axes, const Evidence& evidence) {
  return std::make_unique<Bayes>(axes, evidence, results_of(evidence));
}

}  // namespace sweepq
