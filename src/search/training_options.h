#pragma once

#include <vector>

#include "base/random.h"
#include "search/auto_search.h"
#include "search/curve_model.h"
#include "search/training_costs.h"
#include "search/training_runs.h"

namespace sweepq {

/// A point that could train next.
struct TrainingOption {
  /// Null for a new point.
  const TrainingRun* run = nullptr;
  Coordinates coordinates;
  /// Its expected end, on the model's scale, and its chance of ending better than the best so far.
  double end = 0;
  double chance = 0;
  /// Up to its next checkpoint, and up to its end. Both include a launch, if it needs one.
  double next_cost = 0;
  double full_cost = 0;
  /// The logarithm of its expected improvement, less what its costs count against it.
  double score = 0;
};

/// Scores running, paused and new points on one scale.
class OptionScorer {
 public:
  /// Some run has a loss. The arguments must outlive this. `settings` are as in `CurveModel`.
  OptionScorer(const Axes& axes, const TrainingRuns& runs, const TrainingCosts& costs,
               const Allowance& allowance, std::vector<double>& settings, Random& random);

  /// The one whose loss the others have to beat.
  const TrainingRun& best_run() const { return *evidence_.best_run; }

  /// The runs that could go on, but for poor ones that are not due.
  std::vector<TrainingOption> score_runs() const;
  /// Best first.
  std::vector<TrainingOption> score_new(const std::vector<Coordinates>& points) const;
  std::vector<TrainingOption> score_random_points(Random& random) const;

  /// New points keep away from this one, whose loss is yet to come.
  void avoid(const Coordinates& point) { to_avoid_.push_back(point); }

 private:
  TrainingOption score(const Belief& belief, double cost, double from, double to,
                       double launch) const;
  TrainingOption score(const TrainingRun& run, const Belief& belief) const;
  double excess_of_points() const;

  const Axes& axes_;
  const TrainingRuns& runs_;
  const TrainingCosts& costs_;
  const Allowance& allowance_;
  CurveEvidence evidence_;
  CurveModel model_;
  std::vector<Coordinates> to_avoid_;
};

}  // namespace sweepq
