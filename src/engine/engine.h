#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "engine/gpu_health.h"
#include "engine/messages.h"
#include "engine/state.h"
#include "engine/wait_reason.h"

namespace sweepq {

namespace planning {
class Planner;
struct GpuAssignment;
}  // namespace planning

/// Decides what runs where and when. It takes events and gives actions, and reads no clock, file or
/// random number, so the controller and a simulation drive the very same code.
class Engine {
 public:
  Engine();
  ~Engine();

  void handle(const Event& event, TimePoint now);

  /// What to do after the events so far. Call it after each batch of them, and at `wake_at`.
  std::vector<Action> decide(TimePoint now);

  std::optional<TimePoint> wake_at() const { return state_.wake_at; }

  /// Nothing runs, and nothing waits here or in the store.
  bool is_idle() const;

  /// Why a trial waits. Without a trial, or for one beyond the window, why the first one does.
  WaitReason why_waiting(ExperimentId experiment, std::optional<TrialId> trial) const;

  const EngineState& state() const { return state_; }

  /// Only while a policy is set.
  const planning::Plan& plan() const;

  /// Null unless a policy has chosen GPUs for the trial.
  const planning::GpuAssignment* assignment_of(TrialId trial) const;

 private:
  void on(const PoolsSet& event);
  void on(const QueueSet& event);
  void on(const ElasticTargetSet& event);
  void on(const HostDenied& event);
  void on(const HostSet& event);
  void on(const HostGone& event);
  void on(const HostMeasured& event);
  void on(const ExperimentSet& event);
  void on(const RentalSet& event);
  void on(const WaitListFilled& event);
  void on(const TicketsFetched& event);
  void on(const Recalled& event);
  void on(const ConditionTested& event);
  void on(const AttemptAdopted& event);
  void on(const LaunchAccepted& event);
  void on(const LaunchRefused& event);
  void on(const AttemptMoved& event);
  void on(const AttemptVacated& event);
  void on(const AttemptEnded& event);
  void on(const PauseSet& event);
  void on(const TicketsRevised& event);
  void on(const PolicySet& event);
  void on(const PolicyCleared& event);
  void on(const PlanEvent& /*for_the_planner*/) {}

  void advance_to(TimePoint now);
  SharedTicket release(const LiveAttempt& attempt);
  void give_back(const Booking& booking);
  std::vector<TrialId> review_gpus();
  void take_back(const LiveAttempt& attempt);
  bool turn_to_other_targets(const SharedTicket& denied);
  void hand_back(const SharedTicket& ticket, Verdict verdict);
  void halt(ExperimentState& experiment);
  void repeat_unanswered();
  void expire_pauses();

  EngineState state_;
  TimePoint now_;
  GpuHealth gpu_health_;
  /// Pardoned trials. The store renews only those that have failed for good.
  std::set<TrialId> owed_their_retries_;
  /// While a policy is set.
  std::unique_ptr<planning::Planner> planner_;
};

}  // namespace sweepq
