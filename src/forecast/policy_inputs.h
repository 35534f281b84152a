#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "client/api.h"
#include "engine/attempt_observer.h"
#include "engine/engine.h"
#include "engine/event_sink.h"
#include "forecast/profiles.h"
#include "spec/scheduling.h"

namespace sweepq {

/// Brings what has been measured to bear on the engine. It sizes the trials with `gpu_memory:
/// auto`, and if there is a policy, it tells the planner of GPU types, speeds, trials and their
/// progress, and runs its solves off the loop. It stores nothing: after a restart it finds the
/// trials in the engine again.
class PolicyInputs final : public AttemptObserver {
 public:
  /// `notice` tells the user something.
  PolicyInputs(EventLoop& loop, const Engine& engine, EventSink& events,
               const policy::SpeedEstimates& estimates,
               std::function<void(const std::string&)> notice);

  /// Throws Error for an unknown policy.
  void set_rules(const std::optional<PolicyRules>& rules);

  /// How often to read the progress of trials.
  Duration period() const;

  /// After the engine has handled the event.
  void note(const Event& event);
  void note_new_estimates() { is_stale_ = true; }
  void note_price(const std::string& host, double dollars_per_hour);

  void reported(AttemptId attempt, const AttemptReports& reports) override;
  void ended(const RecordVerdict& verdict) override;

  /// Before the engine decides.
  void review();

  void act(const Solve& solve);
  void act(const Preempt& preempt);
  void act(const ExtendLease& lease);

  /// As the target is to have it: under a policy that packs, another may join it on its GPUs.
  Placement placement_for(const Launch& launch) const;
  /// The reverse, for an adopted attempt.
  static void undo_joint_shares(Placement& placement);

  std::optional<PolicyView> view() const;

 private:
  struct TrackedTrial {
    /// On the first of its targets.
    SharedTicket ticket;
    policy::TrialKind kind;
    std::optional<double> total;
    double done = 0;
    /// What the planner was last told.
    std::optional<TrialProfiled> told;
    /// While its ticket is on its way through the store, after a preemption.
    std::optional<TimePoint> away_since;
    /// Its attempt's first report.
    std::optional<double> first_report;
    std::optional<TimePoint> last_heard;
    /// Those that it should have made since then, or since its launch.
    double unheard_steps = 0;
    bool is_leaving = false;
  };

  void tell(const Event& event) { events_.post(event); }
  bool governs(const Ticket& ticket) const;
  bool has_settled(const TrackedTrial& trial) const;
  void look_at_hosts();
  void set_policy();
  void take_in(const SharedTicket& ticket);
  void release(TrialId trial);
  void profile_trials();
  TrialProfiled facts_of(const TrackedTrial& trial, policy::Profile profile) const;
  double remaining_steps(const TrackedTrial& trial, policy::Profile profile) const;
  void tick();
  void go_by_the_clock(TrackedTrial& trial, TimePoint now);

  EventLoop& loop_;
  const Engine& engine_;
  EventSink& events_;
  const policy::SpeedEstimates& estimates_;
  std::function<void(const std::string&)> notice_;

  std::optional<PolicyRules> rules_;
  policy::Policy policy_;
  /// Types keep their columns when their hosts leave. The planner is set up once there is one.
  std::vector<GpuColumn> columns_;
  std::map<std::string, double> host_prices_;
  std::vector<double> prices_told_;
  SpeedsSet speeds_told_;
  std::map<TrialId, TrackedTrial> trials_;
  std::map<ExperimentId, TimePoint> arrivals_;
  PolicyView counts_;
  bool is_stale_ = false;
  bool have_hosts_changed_ = false;
  Timer timer_;
};

}  // namespace sweepq
