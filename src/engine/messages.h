#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/gpu.h"
#include "base/outcome.h"
#include "engine/host.h"
#include "engine/ticket.h"
#include "engine/verdict.h"
#include "policy/policy.h"

// What the engine hears and what it says. The store must carry out its actions in order. A target
// may lose an action or a reply, or deliver one twice.

namespace sweepq {

namespace planning {
struct Plan;
}

/// Pairs a reply with its question, so that a stale or doubled one is dropped.
enum class Serial : std::uint64_t {};

inline Serial next(Serial& last) {
  last = Serial{static_cast<std::uint64_t>(last) + 1};
  return last;
}

// Events

struct PoolsSet {
  Pools pools;
};
struct QueueSet {
  std::string target;
  int max_queued = 0;
};
/// The target gets its hosts when it is told that they are wanted.
struct ElasticTargetSet {
  std::string target;
};
/// The target will never have a host for this trial. It fails, unless another target may take it.
struct HostDenied {
  std::string target;
  TrialId trial{};
  std::string reason;
};
/// A host is new, or its rules are.
struct HostSet {
  HostDescription host;
};
struct HostGone {
  std::string host;
};
struct HostMeasured {
  Serial serial{};
  std::string host;
  HostReading reading;
};
/// An experiment is new, or was asked for again.
struct ExperimentSet {
  ExperimentId experiment{};
  double priority = 1;
  std::optional<int> max_parallel;
  std::optional<int> max_failures;
  /// Trials that have failed since it was last asked for.
  int failures = 0;
};
/// How many of a paid target's hosts the experiment needs to meet its deadline.
struct RentalSet {
  ExperimentId experiment{};
  std::string target;
  int hosts = 0;
};
/// The store has trials in this wait list that are ready at `due`.
struct WaitListFilled {
  ExperimentId experiment{};
  WaitListId wait_list{};
  TimePoint due;
};
struct TicketsFetched {
  Serial serial{};
  ExperimentId experiment{};
  WaitListId wait_list{};
  std::vector<SharedTicket> tickets;
  bool has_more_fresh = false;
  /// For the trials that have been put off.
  std::optional<TimePoint> next_due;
};
/// The store wants a ticket back, because its trial was stopped, removed or redefined.
struct Recalled {
  TrialId trial{};
  bool even_if_running = false;
  /// What the store will make of an attempt that is stopped for this.
  TrialState ends_as = TrialState::stopped;
};
/// More is known of what these waiting trials need.
struct TicketsRevised {
  ExperimentId experiment{};
  std::map<TrialId, SharedTicket> tickets;
};
struct ConditionTested {
  Serial serial{};
  TrialId trial{};
  bool holds = false;
  /// Its done condition holds already, so it need not run.
  bool is_done = false;
  /// How soon to test again, if the user has said.
  std::optional<Duration> interval;
};
/// An earlier controller launched this attempt, or may have.
struct AttemptAdopted {
  SharedTicket ticket;
  Placement placement;
  std::vector<Placement> peers;
};
struct LaunchAccepted {
  Serial serial{};
  AttemptId attempt;
};
/// It is certain that nothing ran and nothing will.
struct LaunchRefused {
  /// The Launch's. The attempt's number would not do, since the next launch uses it again.
  Serial serial{};
  AttemptId attempt;
  std::string reason;
  /// How long to launch nothing more on that target.
  Duration pause{};
};
/// The attempt has left its queue and is running, or is back in it.
struct AttemptMoved {
  AttemptId attempt;
  bool is_running = false;
};
/// Its processes have gone, and its result has yet to arrive.
struct AttemptVacated {
  AttemptId attempt;
};

struct AttemptEnded {
  AttemptId attempt;
  Outcome outcome;
  Metrics metrics;
};
/// Nothing new is launched while there is a reason.
struct PauseSet {
  std::optional<std::string> reason;
};

// Events for a policy. Without a PolicySet they are dropped.

/// The GPUs of one target that have this name.
struct GpuKind {
  std::string target;
  std::string name;

  auto operator<=>(const GpuKind&) const = default;
};
/// From now on the policy places the trials that have a profile. All that an earlier policy was
/// told is forgotten, and its attempts are taken over once they have a profile again.
struct PolicySet {
  policy::Policy policy;
  /// The policy's GPU types: the columns of speeds and prices.
  std::vector<GpuKind> gpu_kinds;
  /// A lease lasts this long, or until there is a new allocation.
  Duration round = 6min;
  std::vector<policy::Entity> teams;
  /// A trial may have its GPUs on several hosts, as Gavel's jobs do.
  bool may_span_hosts = false;
};
struct PolicyCleared {};
/// If a profile's number changes, its trials are profiled again before the next `decide`. Its rate
/// is 0 where they may not run.
struct SpeedsSet {
  policy::Speeds speeds;
  /// For each profile, the whole GPUs that a trial needs.
  std::vector<int> scales;
  /// For each profile, a ticket that asks for what its trials do. Without one, any GPUs suit them.
  std::vector<SharedTicket> examples;
};
struct PricesSet {
  std::vector<double> dollars_per_hour;
};
/// For a trial whose ticket the engine holds, or is about to get. It stands until the trial ends.
struct TrialProfiled {
  TrialId trial{};
  /// Of the last SpeedsSet.
  policy::Profile profile = 0;
  double remaining_steps = 1;
  /// Of its experiment, whose trials share it.
  double weight = 1;
  /// Where a policy goes by the order of arrival, a higher one counts as older.
  double precedence = 0;
  TimePoint arrived;
  std::optional<TimePoint> deadline;
  /// The time that it loses to a preemption. Without one, it is never preempted.
  std::optional<Duration> restart_cost;
  ExperimentId experiment{};
  /// Of the PolicySet's, if there are any.
  std::uint32_t team = 0;
};
/// The policy is to forget a trial whose ticket has been handed back.
struct TrialReleased {
  TrialId trial{};
};
struct TrialProgressed {
  TrialId trial{};
  double remaining_steps = 0;
  /// Its attempt has got far enough to be worth resuming, so it may be preempted.
  bool has_settled = false;
};
struct Solved {
  Serial serial{};
  policy::Allocation allocation;
  policy::Memory memory;
};
/// Goes on from an earlier engine's plan. It follows the hosts, speeds and profiles.
struct PlanRestored {
  std::shared_ptr<const planning::Plan> plan;
};
using PlanEvent = std::variant<SpeedsSet, PricesSet, TrialProfiled, TrialProgressed, TrialReleased,
                               Solved, PlanRestored>;

using Event = std::variant<PoolsSet, QueueSet, ElasticTargetSet, HostDenied, HostSet, HostGone,
                           HostMeasured, ExperimentSet, RentalSet, WaitListFilled, TicketsFetched,
                           Recalled, ConditionTested, AttemptAdopted, LaunchAccepted, LaunchRefused,
                           AttemptMoved, AttemptVacated, AttemptEnded, PauseSet, PolicySet,
                           PolicyCleared, TicketsRevised, PlanEvent>;

// Actions for the store

/// Commit the intent to launch a wait list's next trials, and answer with TicketsFetched.
struct FetchTickets {
  Serial serial{};
  ExperimentId experiment{};
  WaitListId wait_list{};
  /// How many that have never been fetched. Those that were put off and are now due come besides.
  int fresh = 0;
};
/// Not for a queue, whose target says when the job is there.
struct RecordLaunch {
  SharedTicket ticket;
  Placement placement;
  TimePoint at;
  /// `queued` or `running`, or `waiting` again if it was pulled back from a queue.
  TrialState state = TrialState::running;
};
/// Hands a ticket back.
struct RecordVerdict {
  SharedTicket ticket;
  Verdict verdict;
  TimePoint at;
  /// Nothing if no attempt was made.
  std::optional<Outcome> outcome;
  Metrics metrics;
  /// The controller adds the encoded `TrainingRecord`, if it keeps one.
  std::string training;
};
/// Stop the experiment's waiting trials, since it has reached `max_failures` or lacks a metric.
struct HaltExperiment {
  ExperimentId experiment{};
  int failures = 0;
  std::string missing_metric{};
};

/// Run these failed trials again, since a GPU was at fault.
struct RetryAfterGpuFault {
  std::vector<TrialId> trials;
};

// Actions for targets

struct MeasureHost {
  Serial serial{};
  std::string target;
  std::string host;
  /// The UUIDs of GPUs that a trial waits for other workspaces to leave.
  std::vector<std::string> awaited;
};
struct TestCondition {
  Serial serial{};
  SharedTicket ticket;
};
/// Repeated until it is answered. The attempt's claim keeps it from running twice. The ticket's
/// constraints are those of the target that was chosen, here and in all that follows for the
/// attempt.
struct Launch {
  Serial serial{};
  SharedTicket ticket;
  Placement placement;
  /// Its other hosts, if it has several nodes or a policy has spread it.
  std::vector<Placement> peers;
};
/// Repeated until the attempt ends.
struct Stop {
  SharedTicket ticket;
};

/// Refuse the launch after all, if it has not reached the queue yet.
struct Withdraw {
  SharedTicket ticket;
  /// Also if it has, as long as it has not started.
  bool even_if_queued = false;
};
/// About this many trials like this one have no room. Said again whenever anything changes.
struct WantHosts {
  SharedTicket ticket;
  int trials = 0;
};

// Actions of a policy

/// Call `policy::allocate`, and answer with Solved.
struct Solve {
  Serial serial{};
  std::shared_ptr<const policy::Problem> problem;
  policy::Memory memory;
};
/// Have the attempt save its work and end, with the cause `preemption`. Repeated until it ends.
struct Preempt {
  SharedTicket ticket;
};
/// The attempt's lease has ended, and it keeps its GPUs.
struct ExtendLease {
  SharedTicket ticket;
};
using PlanAction = std::variant<Solve, Preempt, ExtendLease>;

using Action =
    std::variant<FetchTickets, RecordLaunch, RecordVerdict, HaltExperiment, RetryAfterGpuFault,
                 MeasureHost, TestCondition, Launch, Stop, Withdraw, WantHosts, PlanAction>;

}  // namespace sweepq
