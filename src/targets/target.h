#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/gpu.h"
#include "base/ids.h"
#include "base/outcome.h"
#include "targets/work.h"

namespace sweepq {

/// Hears what becomes of a target's attempts. Each attempt gets one `refused` or one `ended`, and
/// never from inside the call that brought it to the target.
class TargetListener {
 public:
  virtual ~TargetListener() = default;

  /// It is certain that nothing ran and nothing will. Launch nothing more here for `pause`.
  virtual void refused(AttemptId attempt, const std::string& reason, Duration pause) = 0;
  virtual void ended(AttemptId attempt, const Outcome& outcome) = 0;

  /// Something that the user should know.
  virtual void notice(const std::string& text) = 0;

  /// The target has just stopped being busy.
  virtual void became_quiet() = 0;
};

/// A place to run attempts. No method blocks.
class Target {
 public:
  virtual ~Target() = default;

  /// The attempt is the target's from here on, even while it cannot tell if the launch worked.
  virtual void launch(const Job& job) = 0;

  /// Takes up an attempt that an earlier controller may have launched, and says where it is.
  /// Nothing if it was certainly not launched.
  virtual std::optional<Placement> adopt(const Job& job) = 0;

  virtual void stop(AttemptId attempt) = 0;

  virtual void measure(const std::string& host, std::function<void(HostReading)> done) = 0;

  /// An experiment has ended: let go of what was being kept for its next trial.
  virtual void tidy_up() = 0;

  /// Whether it has work under way that the controller must see through before it leaves.
  virtual bool is_busy() const = 0;
};

}  // namespace sweepq
