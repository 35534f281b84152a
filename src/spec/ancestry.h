#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/metrics.h"
#include "spec/value.h"

// A trial may start from a copy of the folder of another, its parent, and so go on with that one's
// training. Its origin says so. It therefore has another id than a fresh trial with its values.

namespace sweepq {

/// The entry of an origin that holds the parent's id.
inline constexpr std::string_view parent_name = "(parent)";

std::optional<TrialId> parent_in(const Params& origin);

/// One trial's part in a training that several have carried on.
struct ScheduleStage {
  TrialId trial{};
  Params params;
  /// That of its first report, once it has made one.
  std::optional<double> first_step;
};

struct Ancestry {
  /// Oldest first, up to the parent.
  std::vector<ScheduleStage> stages;
  /// The parent's `progress` when its folder was copied.
  double progress = 0;
  /// Its `TrainingRecord` then, encoded, if it had one.
  std::string training;
  /// The first two reports of the oldest, which show how a training starts from nothing.
  std::vector<CurveSample> opening;

  /// The entries that it adds to an origin. There must be a stage.
  Params to_origin() const;

  /// The ancestry of a child of the trial that has this one. `curve` is the trial's own.
  Ancestry followed_by(TrialId trial, const Params& params,
                       std::span<const CurveSample> curve) const;
};

/// It has no stages unless there is a parent.
Ancestry ancestry_in(const Params& origin);

struct ChangedNumber {
  std::string name;
  double before = 0;
  double after = 0;
};

std::vector<ChangedNumber> changed_numbers(const Params& before, const Params& after);

/// Whether an entry is one of those that `to_origin` gives.
bool is_of_ancestry(const Param& entry);

}  // namespace sweepq
