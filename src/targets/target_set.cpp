#include "targets/target_set.h"

#include <algorithm>

#include "targets/slurm/pack_target.h"
#include "targets/slurm/queue_target.h"

namespace sweepq {

std::string target_key(const Step& step) {
  return step.slurm && step.slurm->pack ? step.target + " (packed)" : step.target;
}

TargetSet::TargetSet(EventLoop& loop, const Workspace& workspace, TargetListener& listener)
    : loop_(loop), listener_(listener) {
  auto local = std::make_unique<LocalTarget>(loop, workspace, workspace.root(), listener);
  local_ = local.get();
  targets_[local_name] = std::move(local);
}

Target& TargetSet::target_for(const Work& work) {
  const std::string key = target_key(work.step());
  std::unique_ptr<Target>& target = targets_[key];
  if (!target && work.step().slurm.value().pack) {
    target = std::make_unique<PackTarget>(loop_, key, work, listener_);
  } else if (!target) {
    target = std::make_unique<QueueTarget>(loop_, key, work, listener_);
  }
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
