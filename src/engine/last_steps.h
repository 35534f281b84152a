#pragma once

#include "engine/desired_trials.h"
#include "search/last_step.h"

namespace sweepq {

/// Tells which members have only their test and their save left, by their `TrainingRecord`.
class LastSteps {
 public:
  explicit LastSteps(const StepView& view);

  /// By the `total` of `progress`.
  bool is_at_stated_end(const Member& member) const;
  /// Also if there is no total, and another trial has ended there or a parameter points to it.
  bool is_at_likely_end(const Member& member) const;
  /// Also if nothing at all shows yet that there is a later step.
  bool may_be_at_end(const Member& member) const;

 private:
  const Step& step_;
  LastStep last_step_;
  bool has_any_ended_ = false;
};

}  // namespace sweepq
