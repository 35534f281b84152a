// Proposes the point with the highest expected improvement under a Gaussian process. Once
// trials are pruned, the process spans the steps too, and is asked about the last of them.

#include <algorithm>
#include <span>
#include <vector>

#include "search/acquisition.h"
#include "search/gaussian_process.h"
#include "search/learning_curves.h"
#include "search/model.h"

namespace sweepq {
namespace {

// These bound the cost, however long the history is.
struct MostCounts {
  std::size_t lessons;
  std::size_t measurements;
};
constexpr MostCounts most_for_ends{200, 600};
/// Most trials are then short, so the next point is wanted sooner.
constexpr MostCounts most_for_curves{60, 120};
constexpr std::size_t most_pending = 300;

/// What the process is to take in.
struct Data {
  /// Best first, with the failures as bad as the worst.
  std::vector<Measurement> measurements;
  bool has_curves;

  explicit Data(const Evidence& evidence)
      : measurements(measurements_along_curves(evidence.done)),
        has_curves(!measurements.empty() && measurements.front().loss < measurements.back().loss) {
    if (!has_curves) {
      measurements.clear();
      for (const Result& result : evidence.done) {
        measurements.push_back({result.coordinates, result.loss});
      }
    }
    double worst = measurements.back().loss;
    if (worst == measurements.front().loss) {  // Then only failing or not tells points apart.
      std::ranges::for_each(measurements, [](Measurement& one) { one.loss = 0; });
      worst = 1;
    }
    for (const Coordinates& failure : evidence.failed) {
      measurements.push_back({failure, worst});
    }
  }

  MostCounts most() const { return has_curves ? most_for_curves : most_for_ends; }
};

class Bayes : public Model {
 public:
  Bayes(const Axes& axes, const Evidence& evidence, const Data& data)
      : axes_(axes),
        done_(evidence.done),
        process_(axes, thin_out(data.measurements, data.most().lessons),
                 thin_out(data.measurements, data.most().measurements)),
        prior_weight_(
            std::min(1.0, 10 / static_cast<double>(done_.size() + evidence.failed.size()))),
        has_curves_(data.has_curves) {
    const std::span<const Coordinates> pending = evidence.pending;
    for (const Coordinates& point : pending.last(std::min(pending.size(), most_pending))) {
      process_.assume(point);
    }
  }

  std::optional<Coordinates> propose(const IsOpen& is_open, Random& random) override {
    constexpr std::size_t most_leaders = 5;
    SearchHints hints{.prior_weight = prior_weight_, .is_coarse = has_curves_, .is_open = is_open};
    for (const Result& result : done_.first(std::min(done_.size(), most_leaders))) {
      hints.leaders.push_back(result.coordinates);
    }
    std::optional<Coordinates> best = acquire(axes_, process_, hints, random);
    if (best) {
      process_.assume(*best);
    }
    return best;
  }

 private:
  const Axes& axes_;
  std::span<const Result> done_;
  GaussianProcess process_;
  double prior_weight_;
  bool has_curves_;
};

}  // namespace

std::unique_ptr<Model> fit_bayes(const Axes& axes, const Evidence& evidence) {
  return std::make_unique<Bayes>(axes, evidence, Data(evidence));
}

}  // namespace sweepq
