#pragma once

#include <optional>
#include <vector>

#include "search/auto_search.h"
#include "search/cost_model.h"
#include "search/training_runs.h"

namespace sweepq {

/// What an automatic search's trainings cost, and where it has spent so far. It counts seconds,
/// unless its budget is in steps or no time has been measured.
class TrainingCosts {
 public:
  /// There is a run. The arguments must outlive this.
  TrainingCosts(const Axes& axes, const TrainingRuns& runs, const Allowance& allowance);

  // Of a whole training, without its launches.
  double cost_of(const TrainingRun& run) const;
  double cost_at(const Coordinates& point) const { return model_->cost_at(point); }
  double usual_cost() const { return model_->usual_cost(); }

  double launch_cost() const { return launch_cost_; }
  double spent() const { return spent_; }
  /// Infinite if nothing limits it. It has a margin, where costs are only estimates.
  double left() const { return left_; }
  /// Whether it would be enough without that margin.
  bool may_cover(double cost) const;

  /// The logarithm of how much more than its due has gone into training between these shares of the
  /// length. As in successive halving, each doubling of the length is due the same.
  double excess_between(double from, double to) const;

 private:
  double steps_left() const;
  std::optional<double> measured_cost(const TrainingRun& run) const;

  const TrainingRuns& runs_;
  const Allowance& allowance_;
  bool counts_seconds_ = false;
  std::optional<CostModel> model_;
  /// One for each run.
  std::vector<double> costs_;
  double launch_cost_ = 0;
  double spent_ = 0;
  double left_ = 0;
};

}  // namespace sweepq
