#pragma once

#include <optional>

#include "engine/messages.h"
#include "engine/trial_kind.h"

namespace sweepq {

/// What an attempt has reported since it was last heard.
struct AttemptReports {
  /// The reports of the objective, if its step prunes or follows training.
  SeriesUpdate objective;
  /// If that has changed.
  std::optional<TrialProgress> progress;
  /// The values of `progress`, if its step follows training.
  std::optional<StepSpan> steps;
};

/// Follows attempts from their launch to their verdict. The controller's `Scheduler` lists the
/// observers.
class AttemptObserver {
 public:
  virtual ~AttemptObserver() = default;

  /// It is queued or running. Said again whenever that changes.
  virtual void started(const RecordLaunch& /*launch*/) {}

  virtual void reported(AttemptId /*attempt*/, const AttemptReports& /*reports*/) {}

  /// Its processes have gone, and its last reports are still to come. A job that came and went
  /// between two looks at its queue was never said to be running.
  virtual void exited(const SharedTicket& /*ticket*/) {}

  /// The engine has handed its ticket back, with or without an attempt.
  virtual void ended(const RecordVerdict& /*verdict*/) {}
};

}  // namespace sweepq
