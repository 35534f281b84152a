// The part of `StepFiles` that concerns trials with a parent; see spec/ancestry.h.

#include <algorithm>

#include <fmt/format.h>

#include "catalog/step_files.h"
#include "runner/inheritance.h"
#include "spec/ancestry.h"
#include "spec/base_config/base_config.h"

namespace sweepq {
namespace {

/// A round number such as 0.1 may well be another setting's.
bool is_distinctive(double number) {
  return fmt::format("{:.3g}", number) != fmt::format("{:.15g}", number);
}

}  // namespace

Path StepFiles::config_of(const Member& member) const {
  const auto& config = context_->step().recipe.config;
  return config ? Path(config->copy_in(context_->workspace.trial_dir(member.id))) : Path();
}

bool StepFiles::has_saved_work(const Member& member) {
  const Job next{.context = context_,
                 .attempt = {member.id, member.attempts + 1},
                 .params = member.params,
                 .origin = member.origin};
  const Bindings bindings = with_checkpoint(next, bindings_of(next));
  const Recipe& recipe = context_->step().recipe;
  if (!bindings.checkpoint && (recipe.checkpoint || recipe.finds_checkpoints())) {
    return false;
  }
  return holds_saved_work(bindings.trial_dir, bindings.checkpoint, config_of(member));
}

std::string StepFiles::restored_parameter(const Member& member) {
  const auto [known, is_new] = restored_parameters_.try_emplace({member.id, member.attempts});
  const Ancestry ancestry = is_new && member.began ? ancestry_in(member.origin) : Ancestry();
  if (ancestry.stages.empty()) {
    return known->second;
  }
  for (const ChangedNumber& change :
       changed_numbers(ancestry.stages.back().params, member.params)) {
    const auto has_saved = [&](double value) {
      return has_saved_setting(context_->workspace.trial_dir(member.id), config_of(member),
                               *member.began, change.name, value);
    };
    if (is_distinctive(change.before) && has_saved(change.before) && !has_saved(change.after)) {
      known->second = change.name;
      break;
    }
  }
  return known->second;
}

std::optional<std::string> StepFiles::copy_parents_folders(const StepView& view,
                                                           const DesiredTrials& desired) const {
  const Workspace& workspace = context_->workspace;
  for (const DesiredTrial& entry : desired.entries) {
    const std::optional<TrialId> parent = parent_in(entry.origin);
    if (parent && !entry.withheld && std::ranges::count(view.members, entry.id, &Member::id) == 0) {
      try {
        copy_trial_folder(workspace.trial_dir(*parent), workspace.trial_dir(entry.id));
      } catch (const std::runtime_error& error) {
        return error.what();
      }
    }
  }
  return std::nullopt;
}

}  // namespace sweepq
