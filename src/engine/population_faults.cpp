#include "engine/population_faults.h"

#include <algorithm>

#include <fmt/format.h>

#include "spec/ancestry.h"

namespace sweepq {
namespace {

std::string restored_by(const DesiredTrialsDraft& draft, const Member& member) {
  return is_success(member.outcome) && parent_in(member.origin)
             ? draft.files.restored_parameter(member)
             : "";
}

std::vector<const Member*> known_members(const DesiredTrialsDraft& draft) {
  std::vector<const Member*> members;
  for (const DesiredTrial& entry : draft.desired.entries) {
    if (const Member* member = draft.member_for(entry)) {
      members.push_back(member);
    }
  }
  return members;
}

/// One child alone may have had bad luck.
std::string fault_of_most_children(std::span<const Member* const> members) {
  int failed = 0;
  int restarted = 0;
  int resumed = 0;
  for (const Member* member : members) {
    if (!parent_in(member->origin)) {
      continue;
    }
    if (member->curve.empty()) {
      failed += member->outcome == TrialState::failed ? 1 : 0;
    } else {
      const Ancestry ancestry = ancestry_in(member->origin).followed_by({}, {}, member->curve);
      ++(ancestry.stages.size() == 1 ? restarted : resumed);
    }
  }
  if (failed + restarted <= std::max(resumed, 1)) {
    return {};
  }
  return failed > restarted
             ? "trials fail on a copied checkpoint; if a value changes the model's shape, list "
               "only the others under `search.perturb`"
             : "trials start from nothing in spite of a copied checkpoint; have the script look "
               "for it under a name that has no parameter in it";
}

std::string fault_in_resuming(const DesiredTrialsDraft& draft) {
  constexpr int most_restarts = 2;
  const std::vector<const Member*> members = known_members(draft);
  for (const Member* member : members) {
    if (const std::string name = restored_by(draft, *member); !name.empty()) {
      return fmt::format("the script takes '{}' from the checkpoint", name);
    }
    if (member->training.restarts > most_restarts) {
      return "trials start from nothing after a pause; have the script resume from a checkpoint "
             "that it saves in each `interval`";
    }
  }
  return fault_of_most_children(members);
}

std::string reason_for_no_children(const DesiredTrialsDraft& draft, const Member& example) {
  if (example.attempts == 1) {
    return fmt::format(
        "they ended before they could be compared; have the script report '{}' and '{}' as it "
        "trains",
        draft.step.progress.value().metric, draft.step.objective.value().metric);
  }
  return draft.files.has_saved_work(example)
             ? "none was worse than one that had saved its work"
             : "they leave no checkpoint in their folders; have the script save under {trial_dir}";
}

}  // namespace

void withhold_if_overruled(const DesiredTrialsDraft& draft, DesiredTrial& entry) {
  if (const std::string name = restored_by(draft, *draft.member_for(entry)); !name.empty()) {
    entry.withheld = TrialState::failed;
    entry.note = fmt::format(
        "a trial has saved its parent's '{0}' in place of its own; have the script set '{0}' after "
        "it loads a checkpoint, and run again with --force",
        name);
  }
}

std::string reason_to_stop_replacing(const DesiredTrialsDraft& draft) {
  const std::string fault = fault_in_resuming(draft);
  return fault.empty() ? "" : "pbt has stopped replacing trials, since " + fault;
}

std::string remark_on_population(const DesiredTrialsDraft& draft) {
  const std::vector<const Member*> members = known_members(draft);
  const auto finished = std::ranges::find(members, TrialState::succeeded, &Member::outcome);
  const auto is_child = [](const Member* one) { return parent_in(one->origin).has_value(); };
  std::string reason = reason_to_stop_replacing(draft);
  if (!reason.empty() || finished == members.end() || std::ranges::any_of(members, is_child)) {
    return reason;
  }
  return "pbt replaced no trial, since " + reason_for_no_children(draft, **finished);
}

}  // namespace sweepq
