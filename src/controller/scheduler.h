#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "controller/event_queue.h"
#include "controller/forecaster.h"
#include "controller/live_attempts.h"
#include "controller/newsfeed.h"
#include "controller/observers/input_watch.h"
#include "controller/observers/prune_watch.h"
#include "controller/observers/recorder.h"
#include "controller/observers/training_watch.h"
#include "controller/reconciler.h"
#include "controller/store_thread.h"
#include "controller/target_events.h"
#include "forecast/policy_inputs.h"
#include "forecast/speed_keeper.h"
#include "spec/config.h"
#include "store/ownership.h"
#include "targets/target_set.h"

namespace sweepq {

/// Joins the engine to the real world: it hands the engine's actions to the store, the targets and
/// the observers of attempts. Their answers come back through the `EventQueue`.
///
/// It starts asleep: it takes up what an earlier controller left running, but launches nothing. So
/// `stop` after a crash does not begin by starting trials.
class Scheduler final : private EventQueue::Driver {
 public:
  /// `on_change` is called after anything that a client may be waiting for, and `on_idle` after a
  /// decision that leaves no work.
  Scheduler(EventLoop& loop, const Workspace& workspace, const Ownership& ownership, Task on_change,
            Task on_idle);

  /// Takes the caller's view of the targets, pools and policy.
  void configure(const Config& config, const Variables& variables);
  void wake();
  bool is_awake() const { return is_awake_; }

  /// Whether there are trials to see through. A record that waits for the disk may call for more.
  bool has_work() const {
    return is_awake_ && !is_store_damaged_ &&
           (!events_.engine().is_idle() || store_trouble_ || reconciler_.has_open_step());
  }

  /// Whether something short is under way that should be finished before leaving.
  bool is_busy() const { return events_.is_decision_due() || store_.is_busy() || is_tidying(); }
  bool is_tidying() const { return targets_.is_busy(); }

  StoreThread& store() { return store_; }
  Forecaster& forecaster() { return forecaster_; }
  const Forecaster& forecaster() const { return forecaster_; }
  Newsfeed& news() { return news_; }
  const std::vector<ExperimentRow>& experiments() const { return store_.experiments(); }
  std::string trouble() const;
  /// Unlike other trouble, this will not pass.
  bool is_store_damaged() const { return is_store_damaged_; }

  std::vector<LiveView> live_attempts() const;
  void add_live_metrics(TrialRow& row) const { attempts_.lay_over(row.trial, row.metrics); }
  std::optional<PolicyView> policy() const { return policy_.view(); }
  std::string why_waiting(const ExperimentRow& experiment, std::optional<TrialId> trial) const;

 private:
  struct Recovery;

  Scheduler(EventLoop& loop, const Workspace& workspace, const Ownership& ownership, Task on_change,
            Task on_idle, Recovery recovery);

  void after_event(const Event& event) override { policy_.note(event); }
  void before_decision() override { policy_.review(); }
  void carry_out(const std::vector<Action>& actions) override;

  void act(const FetchTickets& action);
  void act(const RecordLaunch& action) { attempts_.start(action); }
  void act(const RecordVerdict& action);
  void act(const HaltExperiment& action);
  void act(const RetryAfterGpuFault& action);
  void act(const MeasureHost& action);
  void act(const TestCondition& action);
  void act(const Launch& action);
  void act(const Stop& action);
  void act(const Withdraw& action);
  void act(const WantHosts& action);
  void act(const PlanAction& action);

  void adopt(const SharedTicket& held, const Placement& recorded);
  void on_update(StoreUpdate update);
  void apply(StoreUpdate update);
  void update_pause();

  /// Also tells the engine of the target, as the ticket's experiment saw it.
  void open_target(const Ticket& ticket);
  Target& target_of(const Ticket& ticket) const { return targets_.at(ticket.constraints->target); }
  const EngineState& state() const { return events_.engine().state(); }

  EventLoop& loop_;
  const Ownership& ownership_;
  Task on_change_;
  Task on_idle_;
  bool is_awake_ = false;
  bool should_flush_ = false;
  bool is_store_damaged_ = false;
  std::optional<std::string> store_trouble_;
  /// The held trials that are being pruned or paused.
  std::map<TrialId, TrialState> cut_off_;

  EventQueue events_;
  Newsfeed news_;
  StoreThread store_;
  Forecaster forecaster_;
  TrainingWatch training_;
  Reconciler reconciler_;

  SpeedKeeper speeds_;
  PolicyInputs policy_;
  PruneWatch pruning_;
  InputWatch inputs_;
  Recorder recorder_;
  LiveAttempts attempts_;

  TargetEvents target_events_;
  TargetSet targets_;
};

}  // namespace sweepq
