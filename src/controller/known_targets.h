#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/gpu.h"
#include "base/json_fwd.h"
#include "base/workspace.h"
#include "engine/state.h"

namespace sweepq {

/// What has been seen of a target, so that a forecast need not reach it.
struct KnownTarget {
  /// By name. The use of a GPU's memory is that of others only.
  std::map<std::string, HostReading> hosts;
  /// The hosts are there now, and not just remembered.
  bool is_up = false;
  /// Of ours, if it is a queue.
  int jobs_at_once = 0;
  /// From one trial's end to the start of the next in its place.
  Duration turnaround{};
};
SWEEPQ_JSON(KnownTarget);

using KnownTargets = std::map<std::string, KnownTarget>;

/// As the last controller left them.
KnownTargets read_known_targets(const Workspace& workspace);

/// They can always be learnt again, so a failure is ignored.
void write_known_targets(const Workspace& workspace, const KnownTargets& targets);

/// Learns them while trials run.
class TargetSurvey {
 public:
  explicit TargetSurvey(KnownTargets known) : known_(std::move(known)) {}

  void note_end(const std::string& target, const std::string& host, const Outcome& outcome);
  void note_hosts(const Capacity& capacity);

  /// With the hosts as they are now.
  KnownTargets present(const EngineState& state);

  bool has_news() const { return !runs_.empty(); }

  /// For a time when no controller is up.
  const KnownTargets& remembered();

 private:
  struct Run {
    std::string host;
    TimePoint started;
    TimePoint ended;
  };

  KnownTargets known_;
  /// Those whose hosts this controller has seen.
  std::set<std::string> visited_;
  /// The latest, by target.
  std::map<std::string, std::deque<Run>> runs_;
};

}  // namespace sweepq
