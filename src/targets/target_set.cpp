#include "targets/target_set.h"

#include <algorithm>

namespace sweepq {

TargetSet::TargetSet(EventLoop& loop, const Workspace& workspace, TargetListener& listener)
    : loop_(loop), listener_(listener) {
  auto local = std::make_unique<LocalTarget>(loop, workspace, workspace.root(), listener);
  local_ = local.get();
  targets_[local_name] = std::move(local);
  for (const TargetKind* kind : target_kinds()) {
    if (kind->recover != nullptr) {
      kind->recover(loop, workspace, listener, targets_);
    }
  }
}

Target& TargetSet::target_for(const StepContext& context) {
  const std::string key = context.target_key();
  std::unique_ptr<Target>& target = targets_[key];
  const bool is_new_context = seen_contexts_.emplace(key, context.token).second;
  if (!target) {
    target = context.target->make(loop_, key, context, listener_);
  } else if (is_new_context) {
    target->update(context);
  }
  target->expect(context);
  return *target;
}

void TargetSet::tidy_up() {
  for (const auto& [key, target] : targets_) {
    target->tidy_up();
  }
}

bool TargetSet::is_busy() const {
  return std::ranges::any_of(targets_, [](const auto& entry) { return entry.second->is_busy(); });
}

}  // namespace sweepq
