#pragma once

#include <set>
#include <string>
#include <utility>

#include "base/event_loop.h"
#include "targets/kind.h"
#include "targets/local/local_target.h"

namespace sweepq {

/// The targets that a controller has had work for, and those that an earlier one has left work to.
class TargetSet {
 public:
  TargetSet(EventLoop& loop, const Workspace& workspace, TargetListener& listener);

  LocalTarget& local() const { return *local_; }

  /// Made at the first call, and told to expect that work.
  Target& target_for(const StepContext& context);

  /// One that has been made.
  Target& at(const std::string& key) const { return *targets_.at(key); }

  void tidy_up();
  bool is_busy() const;

 private:
  EventLoop& loop_;
  TargetListener& listener_;
  TargetMap targets_;
  /// By key and token.
  std::set<std::pair<std::string, std::string>> seen_contexts_;
  LocalTarget* local_;
};

}  // namespace sweepq
