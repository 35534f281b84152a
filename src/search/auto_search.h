#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "spec/experiment.h"
#include "spec/value.h"

namespace sweepq {

/// How far a point has been trained, and at what cost. All its seeds count as one.
struct Training {
  /// A `waiting` one is about to start or to resume. A `dropped` one was stopped for good.
  enum class State : std::uint8_t { waiting, running, paused, dropped, finished, failed };

  /// Without the seed of `seeds`.
  Params point;
  State state = State::waiting;
  /// Its result if it is finished, and otherwise its latest value. Lower is better. It is infinite
  /// if that is no finite number, and NaN until it has reported.
  double loss = 0;
  /// Its losses on the way, as `sample_curve` leaves them. A step says how many are done, so the
  /// first epoch is 1 however the script counts.
  std::vector<CurveSample> curve;
  /// Its last step, if the spec says.
  std::optional<double> length;
  /// If it is running, the step that it had reached when it was launched or last judged.
  double judged_step = 0;
  /// What its attempts have taken so far, in the unit of `Allowance::seconds`.
  double seconds = 0;
  int launches = 0;
};

/// What a search may still spend. Steps are those of one seed.
struct Allowance {
  /// How many more points could start or resume about now.
  int places = 0;
  /// How many more points may be tried.
  std::optional<std::uint64_t> points;
  std::optional<double> steps;
  /// Of all trials together.
  std::optional<double> seconds;
  /// What a point's launch or resume usually takes beyond its training. 0 until that is known.
  double launch_seconds = 0;
  /// Whether a point that is stopped can go on later from where it was.
  bool may_pause = false;
};

struct TrainingChange {
  enum class Kind : std::uint8_t { pause, drop, resume };

  /// A place in the history.
  std::size_t training = 0;
  Kind kind = Kind::pause;
  /// A sentence with the numbers, without a capital or a full stop.
  std::string reason;
};

/// The place of a point that is stopped goes to another only in the next plan, which sees it free.
struct TrainingPlan {
  std::vector<TrainingChange> changes;
  std::vector<Params> new_points;
};

/// `method: auto`. It chooses both the points and how far each trains.
class AutoSearch {
 public:
  /// The search is over once it plans nothing though it has a place, and no point is waiting or
  /// running. Points outside the step's space are ignored. Throws as `suggest` does.
  TrainingPlan plan(const Step& step, std::span<const Training> history,
                    const Allowance& allowance);

  /// Whether a running point has come far enough since its `judged_step` for `plan` to judge it.
  static bool is_due(double judged_step, double step, std::optional<double> length);

 private:
  /// Those of the last fit, from which the next one starts. Losing them costs only time.
  std::vector<double> model_settings_;
};

}  // namespace sweepq
