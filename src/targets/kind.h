#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/folder.h"
#include "targets/machine_checks.h"
#include "targets/target.h"

// A kind of target is a folder here that defines a `TargetKind`, and a line in kinds.cpp. Other
// code reads a step's `traits`, or asks its context's `TargetSettings`.

namespace sweepq {

class EventLoop;
struct ScriptJob;

/// A target to be looked over, by `doctor` or before a submission.
struct Inspection {
  std::string name;
  /// As in the config.
  Node target;
  Workspace workspace;
  Variables variables;
  /// Hears now and then how a slow first contact is going.
  std::function<void(const std::string&)> tell = [](const std::string&) {};
  bool has_controller = false;
  /// Of the workspace's owner and store, which are reported with this machine.
  std::vector<Finding> workspace_findings;
};

/// What is known of a machine that a target lists.
struct HostSurvey {
  std::string name;
  /// As the user wrote it.
  std::string destination;
  /// Nothing if it has not been reached. After a visit, a finding then says why.
  std::optional<HostReading> reading;
  std::vector<Finding> findings;
};

/// What a job's conditions say before its launch.
struct Readiness {
  bool may_start = false;
  /// It was done before we ever launched it.
  bool is_done = false;
  std::optional<Duration> check_interval;
};

/// One target's settings as its kind has parsed them, and all that depends on them.
class TargetSettings {
 public:
  virtual ~TargetSettings() = default;

  virtual TargetTraits traits() const = 0;

  /// What the engine and the store call the target of this name. Settings that cannot share one
  /// `Target`, such as those of two kinds, give different keys.
  virtual std::string key(const std::string& name) const { return name; }

  virtual std::unique_ptr<Target> make(EventLoop& loop, const std::string& key,
                                       const StepContext& context,
                                       TargetListener& listener) const = 0;

  /// Changes nothing. It may take minutes.
  virtual std::vector<Finding> doctor(const Inspection& inspection) const = 0;

  /// Throws if this machine lacks a program that launching takes.
  virtual void require_programs(const StepContext& /*context*/) const {}

  /// Throws if the settings alone show that such a trial could never start.
  virtual void require_fit(const Step& /*step*/, const Resources& /*resources*/) const {}

  /// Asks the target why it would never take such a trial. Nothing if it does not answer soon.
  virtual std::optional<std::string> find_rejection(const StepContext& /*context*/,
                                                    const Resources& /*resources*/) const {
    return std::nullopt;
  }

  /// The machines that it lists: as the workspace remembers them, and as they are now.
  virtual std::vector<HostSurvey> recall_hosts(const StepContext& /*context*/) const { return {}; }
  virtual std::vector<HostSurvey> visit_hosts(const Inspection& /*inspection*/) const { return {}; }

  /// What `plan` shows of the requests that it would send. It sends none.
  virtual std::string preview(const StepContext& /*context*/) const { return {}; }

  /// The job as a batch script that runs without sweepq. Throws if the target takes none.
  virtual ScriptJob script_for(const Job& job) const;

  /// Tests the job's conditions on this machine. It may take a minute.
  virtual Readiness test_readiness(const Job& job) const;

  /// For a cluster on our disk: tells what has become of jobs while no controller follows them. The
  /// function may block, and may reuse what it has learnt for the next job.
  virtual std::function<Sighting(const Job&)> job_finder() const;
};

/// A verb by which sweepq starts a part of itself on another machine.
struct InternalVerb {
  std::string_view name;
  std::size_t operands = 0;
  /// Returns the process's exit status.
  int (*run)(std::span<const std::string> operands);
};

/// By key.
using TargetMap = std::map<std::string, std::unique_ptr<Target>>;

struct TargetKind {
  /// A target's `type`.
  std::string_view name;
  /// Whether its trials see our files, unless the target has a `via`.
  bool shares_disk = false;
  /// Throws for a bad setting. `variables` are the submitter's, which may give defaults.
  std::shared_ptr<const TargetSettings> (*parse)(const Node& target, const Variables& variables);
  /// If set, it adds the targets that must look after what an earlier controller has left, even if
  /// no work comes for them.
  void (*recover)(EventLoop& loop, const Workspace& workspace, TargetListener& listener,
                  TargetMap& targets) = nullptr;
  std::span<const InternalVerb> verbs;
};

/// The local one comes first.
std::span<const TargetKind* const> target_kinds();

/// The local one if the target names no `type`.
const TargetKind& kind_of_target(const Node& target);

std::shared_ptr<const TargetSettings> parse_target(const Node& target,
                                                   const Variables& variables = {});

/// `read_experiment`, for a definition that has been given its target.
Experiment read_with_target(const Definition& definition);

/// Throws if the simplest of steps could not be read with this target.
void check_whole_target(const Node& target);

/// What a target of any kind may give to the trials that run on it.
inline constexpr auto common_target_keys = std::to_array<std::string_view>(
    {"setup", "env", "venv", "conda", "container", "mounts", "resources", "snapshot"});

/// Requires keys from these groups, or those that every target may have.
void check_target_keys(const Node& target,
                       std::initializer_list<std::span<const std::string_view>> groups);

}  // namespace sweepq
