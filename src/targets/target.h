#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/gpu.h"
#include "base/ids.h"
#include "base/outcome.h"
#include "spec/host_rules.h"
#include "targets/job.h"

namespace sweepq {

/// A host that a target has got, or got back.
struct JoinedHost {
  std::string name;
  std::string target;
  HostReading reading;
  /// When we lose it, if it is ours for a limited time.
  std::optional<TimePoint> ends_at;
  Duration lifetime{};
  HostRules rules;
  /// Others may use its GPUs too.
  bool is_shared = false;
  double dollars_per_hour = 0;
};

/// Hears what becomes of a target's attempts. Each attempt gets one `refused` or one `ended`, and
/// never from inside the call that brought it to the target.
class TargetListener {
 public:
  virtual ~TargetListener() = default;

  /// The attempt is in a queue, for the first time or again, or has left it and is running.
  virtual void moved(AttemptId /*attempt*/, const Placement& /*placement*/, bool /*is_running*/) {}

  /// Its processes have gone, but it will be a while before it has `ended`.
  virtual void vacated(AttemptId /*attempt*/) {}

  // For a target whose hosts come and go.
  virtual bool has_trials_for(const std::string& /*target*/) const { return false; }
  virtual void host_joined(const JoinedHost& /*host*/) {}
  virtual void host_left(const std::string& /*host*/) {}
  virtual void host_denied(const std::string& /*target*/, TrialId /*trial*/,
                           const std::string& /*reason*/) {}

  // For one that pays for its hosts.
  virtual bool is_under_way(const std::string& /*experiment*/) const { return false; }
  /// Calls `want_hosts` at once, for all that still has no room.
  virtual void reconsider() {}
  /// Why such a trial would not start on such a host, even with nothing else there.
  virtual std::optional<std::string> find_misfit(const Resources& /*trial*/,
                                                 const JoinedHost& /*host*/) const {
    return std::nullopt;
  }

  /// These trials have failed on a host where everything does, and deserve another go.
  virtual void host_was_at_fault(const std::vector<TrialId>& /*trials*/) {}

  /// It is certain that nothing ran and nothing will. Launch nothing more here for `pause`.
  virtual void refused(AttemptId attempt, const std::string& reason, Duration pause) = 0;
  virtual void ended(AttemptId attempt, const Outcome& outcome) = 0;

  /// In place of `ended`: nothing ran, since the queue will not take such a job.
  virtual void rejected(AttemptId attempt, const Outcome& outcome) { ended(attempt, outcome); }

  /// Something that the user should know.
  virtual void notice(const std::string& text) = 0;

  /// The target has just stopped being busy.
  virtual void became_quiet() = 0;
};

/// A place to run attempts. No method blocks.
///
/// The first group of methods is for every target. Each later group is for targets of one sort,
/// and the others leave it as it is.
class Target {
 public:
  virtual ~Target() = default;

  /// The attempt is the target's from here on, even while it cannot tell if the launch worked.
  virtual void launch(const Job& job) = 0;

  /// Takes up an attempt that an earlier controller may have launched, and says where it is.
  /// Nothing if it was certainly not launched.
  virtual std::optional<Placement> adopt(const Job& job) = 0;

  virtual void stop(AttemptId attempt) = 0;

  /// An experiment has ended: let go of what was being kept for its next trial.
  virtual void tidy_up() = 0;

  /// Whether it has work under way that the controller must see through before it leaves.
  virtual bool is_busy() const = 0;

  /// A later `run` wants the target, and may have changed its settings.
  virtual void update(const StepContext& /*context*/) {}

  // This machine.

  /// Suspends the attempt for a few seconds at most, or lets it go on.
  virtual void hold(AttemptId /*attempt*/, bool /*is_held*/) {}

  // A target with a queue.

  /// Refuses the attempt after all, if it is still waiting to be sent on.
  virtual void withdraw(AttemptId /*attempt*/) {}

  /// Also if it is pending in the queue. Nothing happens if it has started.
  virtual void pull_back(AttemptId attempt) { withdraw(attempt); }

  /// Why the attempt is not running yet.
  virtual std::string why_waiting(AttemptId /*attempt*/) const { return {}; }

  // A target with hosts, on which the engine places attempts.

  /// Has the attempt save its work and end, with the cause `preemption`.
  virtual void preempt(AttemptId /*attempt*/) {}

  /// The other hosts of an attempt that it has adopted.
  virtual std::vector<Placement> peers_of(AttemptId /*attempt*/) const { return {}; }

  /// For a host that others use too.
  virtual void measure(const std::string& /*host*/,
                       const std::function<void(HostReading)>& /*done*/) {}

  /// Has other workspaces on that host give this one its turn at these GPUs.
  virtual void await_gpus(const std::string& /*host*/, const std::vector<std::string>& /*uuids*/) {}

  // A target that gets its hosts on demand.

  /// Jobs of this work may come. It is said before the first, and again with each further ticket.
  virtual void expect(const StepContext& /*context*/) {}

  /// This many trials like `job` have no room.
  virtual void want_hosts(const Job& /*job*/, int /*trials*/) {}

  /// What keeps it from getting another, if it is trying to.
  virtual std::string why_no_host() const { return {}; }

  // A target that does not share our disk.

  /// After `stop`: if its files cannot be fetched, leaves them where they are and refuses the
  /// attempt, for `adopt` to take up later.
  virtual void put_off_fetch(AttemptId /*attempt*/) {}

  /// How far its files have come, if they are on their way.
  virtual std::string describe_transfer(AttemptId /*attempt*/) const { return {}; }
};

}  // namespace sweepq
