#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plans.h"

namespace sweepq {

inline constexpr std::int64_t gpu_mib = 24000;

/// A host of the local target, with GPUs of `gpu_mib` each.
HostDescription host_with(int gpus, int cpus = 16, const std::string& name = "box");

/// The truth about the machines, which outlasts any controller. It keeps its own books, and checks
/// each attempt against them as it starts. Times are from the start of the world, and never jump.
class ModelHosts {
 public:
  struct Run {
    SharedTicket ticket;
    Placement placement;
    Duration started{};
    std::optional<Outcome> outcome;
  };

  struct ForeignUse {
    std::string uuid;
    std::int64_t mib = 0;
    Duration from{};
    Duration until{};
  };

  ModelHosts(std::vector<HostDescription> hosts, Pools pools)
      : hosts_(std::move(hosts)), pools_(std::move(pools)) {}

  const std::vector<HostDescription>& descriptions() const { return hosts_; }
  const Pools& pools() const { return pools_; }
  const std::map<AttemptId, Run>& runs() const { return runs_; }

  void add(const ForeignUse& use) { foreign_uses_.push_back(use); }

  /// What others have used of a GPU all the way through a period.
  std::int64_t foreign_mib(const std::string& uuid, Duration from, Duration until) const;

  HostReading measure(const std::string& host, Duration now) const;

  void start(const Launch& launch, std::optional<int> max_parallel, Duration now);

  /// Returns false if the attempt is not running.
  bool end(AttemptId attempt, const Outcome& outcome);

 private:
  const HostDescription& named(const std::string& host) const;
  GpuShare held_of(const std::string& uuid) const;
  void check_order(const Ticket& ticket) const;
  void check_gpus(const Run& run) const;
  void check_amounts(const Run& run, std::optional<int> max_parallel) const;

  std::vector<HostDescription> hosts_;
  Pools pools_;
  std::vector<ForeignUse> foreign_uses_;
  std::map<AttemptId, Run> runs_;
  std::vector<const Run*> running_;
};

}  // namespace sweepq
