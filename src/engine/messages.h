#pragma once

#include <cstdint>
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

// What the engine hears and what it says. The store must carry out its actions in order. A target
// may lose an action or a reply, or deliver one twice.

namespace sweepq {

/// Pairs a reply with its question, so that a stale or doubled one is dropped.
enum class Serial : std::uint64_t {};

inline Serial next(Serial& last) {
  last = Serial{static_cast<std::uint64_t>(last) + 1};
  return last;
}

using SharedTicket = std::shared_ptr<const Ticket>;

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
/// The target will never have a host for this trial.
struct HostDenied {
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
/// The store has trials in this lane that are ready at `due`.
struct LaneFilled {
  ExperimentId experiment{};
  LaneId lane{};
  TimePoint due;
};
struct TicketsFetched {
  Serial serial{};
  ExperimentId experiment{};
  LaneId lane{};
  std::vector<SharedTicket> tickets;
  bool has_more_fresh = false;
  /// For the trials that have been put off.
  std::optional<TimePoint> next_due;
};
/// The store wants a ticket back, because its trial was stopped, removed or redefined.
struct Recalled {
  TrialId trial{};
  bool even_if_running = false;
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
struct AttemptEnded {
  AttemptId attempt;
  Outcome outcome;
  Metrics metrics;
};
/// Nothing new is launched while there is a reason.
struct PauseSet {
  std::optional<std::string> reason;
};

using Event =
    std::variant<PoolsSet, QueueSet, ElasticTargetSet, HostDenied, HostSet, HostGone, HostMeasured,
                 ExperimentSet, LaneFilled, TicketsFetched, Recalled, ConditionTested,
                 AttemptAdopted, LaunchAccepted, LaunchRefused, AttemptEnded, PauseSet>;

// Actions for the store

/// Commit the intent to launch a lane's next trials, and answer with TicketsFetched.
struct FetchTickets {
  Serial serial{};
  ExperimentId experiment{};
  LaneId lane{};
  /// How many that have never been fetched. Those that were put off and are now due come besides.
  int fresh = 0;
};
/// Not for a queue, whose target says when the job is there.
struct RecordLaunch {
  SharedTicket ticket;
  Placement placement;
  TimePoint at;
  /// `queued` or `running`.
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
};
/// Stop the experiment's waiting trials, since it has reached `max_failures`.
struct HaltExperiment {
  ExperimentId experiment{};
  int failures = 0;
};

// Actions for targets

struct MeasureHost {
  Serial serial{};
  std::string target;
  std::string host;
};
struct TestCondition {
  Serial serial{};
  SharedTicket ticket;
};
/// Repeated until it is answered. The attempt's claim keeps it from running twice.
struct Launch {
  Serial serial{};
  SharedTicket ticket;
  Placement placement;
};
/// Repeated until the attempt ends.
struct Stop {
  SharedTicket ticket;
};

/// Refuse the launch after all, if it has not reached the queue yet.
struct Withdraw {
  SharedTicket ticket;
};
/// About this many trials like this one have no room. Said again whenever anything changes.
struct WantHosts {
  SharedTicket ticket;
  int trials = 0;
};

using Action = std::variant<FetchTickets, RecordLaunch, RecordVerdict, HaltExperiment, MeasureHost,
                            TestCondition, Launch, Stop, Withdraw, WantHosts>;

}  // namespace sweepq
