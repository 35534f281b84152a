#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "spec/experiment.h"
#include "spec/prune_rule.h"

namespace sweepq {

/// One seed of one point.
struct RunKey {
  /// Must be the same after a restart, since it picks hyperband's bracket.
  std::uint64_t point = 0;
  /// 0 without `seeds`.
  int seed = 0;
};

struct PruneDecision {
  /// The step at which the point was compared with the others.
  double step = 0;
  /// A sentence with the numbers, without a capital or a full stop.
  std::string reason;
};

/// Hears every report of the objective, and says which points to stop. If the objective is an
/// aggregate, it hears the underlying metric, and judges what the aggregate is by then.
///
/// A point's value at a step is the mean over its seeds that have come so far. It is judged there
/// once all of its running seeds have. Seeds that have not started are not waited for.
class Pruner {
 public:
  Pruner(const PruneRule& rule, const Objective& objective);
  Pruner(Pruner&&) noexcept;
  Pruner& operator=(Pruner&&) noexcept;
  ~Pruner();

  /// The run starts from scratch: what it reported is forgotten, and its point waits for it.
  /// Not for a run that resumes. A first report does as well, but then nothing waited for it.
  void start(RunKey run);

  /// A decision concerns all seeds of the point, and may be given again while they go on reporting.
  ///
  /// `step` is the latest value of the rule's `step` metric, if the rule names one. A report is
  /// then ignored if it has no step, or none beyond the run's furthest, as after a resume.
  /// Otherwise reports are counted, and `step` only tells which ones a resumed run repeats.
  std::optional<PruneDecision> report(RunKey run, std::optional<double> step, double value);

  /// The same without judging, to refill from stored reports. Runs may come in any order.
  void recall(RunKey run, std::optional<double> step, double value);

  /// The furthest step that it has reported, or the number of its reports.
  std::optional<double> furthest(RunKey run) const;

  /// The run has ended, in whatever way. Its values still count. A later report takes this back.
  void finish(RunKey run);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace sweepq
