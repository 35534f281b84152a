#include "engine/last_steps.h"

namespace sweepq {

LastSteps::LastSteps(const StepView& view) : step_(*view.step) {
  for (const Member& member : view.members) {
    if (member.training.steps == 0) {
      continue;
    }
    last_step_.note_report(member.training.steps);
    if (member.outcome == TrialState::succeeded) {
      last_step_.note_end(member.training.steps);
      has_any_ended_ = true;
    }
  }
}

bool LastSteps::is_at_stated_end(const Member& member) const {
  const std::optional<double> length = length_of(step_, member.params);
  const double steps = member.training.steps;
  // A script that reports seldom may never show that it counts from 0.
  return length && (steps >= *length || (steps + 1 >= *length && member.training.first_step > 1));
}

bool LastSteps::is_at_likely_end(const Member& member) const {
  return length_of(step_, member.params)
             ? is_at_stated_end(member)
             : member.training.steps > 0 &&
                   last_step_.is_likely(member.training.steps, member.params);
}

bool LastSteps::may_be_at_end(const Member& member) const {
  return is_at_likely_end(member) || (!has_any_ended_ && !length_of(step_, member.params) &&
                                      last_step_.is_furthest(member.training.steps));
}

}  // namespace sweepq
