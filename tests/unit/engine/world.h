#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "base/random.h"
#include "engine/engine.h"
#include "model_hosts.h"
#include "model_store.h"

namespace sweepq {

/// What goes wrong. The chances are for each time that it could.
struct Faults {
  std::uint64_t seed = 0;
  double crash = 0;
  double clock_jump = 0;
  double lost_message = 0;
  double doubled_message = 0;
  double late_message = 0;
  double refusal = 0;
  /// An attempt is preempted, or runs out of GPU memory.
  double mishap = 0;
  /// The longest that a message is on its way, unless it is late.
  Duration latency{};
  /// How long nvidia-smi and `start_when` take.
  Duration measuring_time{};
  Duration testing_time{};
  /// The longest that a job is pending in the queue.
  Duration queueing_time{};
};

/// Plays the controller, on a virtual clock, between the real engine and the models. It throws at
/// the first broken promise.
class World {
 public:
  explicit World(std::vector<HostDescription> hosts, Pools pools = {}, const Faults& faults = {});

  // What users do, and when.
  ExperimentId submit(ExperimentPlan plan, Duration at = {});
  void stop(TrialId trial, Duration at);
  void retry(ExperimentId experiment, Duration at);

  void run_until(Duration time);

  /// Runs until nothing more happens, and checks that all the work is then done and recorded.
  void run();

  /// Prints each step.
  void trace() { is_traced_ = true; }

  const Engine& engine() const { return *engine_; }
  const ModelStore& store() const { return store_; }
  ModelHosts& hosts() { return hosts_; }

 private:
  using Step = std::function<void()>;

  TimePoint wall_clock() const { return TimePoint(now_ + clock_offset_); }
  bool happens(double chance) { return chance > 0 && random_.uniform() < chance; }
  Duration up_to(Duration most) { return Duration(random_.below(most.count() + 1)); }
  void note(const char* what, AttemptId attempt = {}) const;

  void take_next_step();
  /// The step is dropped if the controller crashes before then.
  void plan_for_controller(Duration at, Step step);
  void crash();
  void start_controller();
  void tell(const std::vector<Event>& events);

  void send_to_store(const Action& action);
  void reply_from_store(std::vector<Event> events);
  void send_unreliably(const Step& arrival, Duration work_time = {});
  void reply_unreliably(const Event& event, Duration work_time = {});

  void carry_out(const Action& action);
  void receive(const Launch& launch);
  void start(const Launch& launch);
  void enqueue(const Launch& launch);
  void withdraw(AttemptId attempt);
  Outcome outcome_of(const Ticket& ticket);
  void end(AttemptId attempt, const Outcome& outcome);
  void report_end(AttemptId attempt);

  void check_decision(const RecordLaunch& launch) const;
  void check_final_state(const ModelStore::Row& row) const;

  Faults faults_;
  Random random_;
  ModelHosts hosts_;
  ModelStore store_;
  /// Nothing while the controller is down.
  std::optional<Engine> engine_;
  std::map<ExperimentId, ExperimentPlan> plans_;

  std::multimap<Duration, Step> agenda_;
  Duration now_{};
  Duration clock_offset_ = 24h * 20000;
  std::optional<Duration> wake_at_;
  /// The store works in order, so nothing may arrive before these.
  Duration last_to_store_{};
  Duration last_from_store_{};
  std::set<Serial> refused_;
  /// The queue outlasts any controller.
  std::map<AttemptId, std::shared_ptr<const Launch>> pending_;
  int crashes_ = 0;
  int clock_jumps_ = 0;
  int steps_ = 0;
  bool is_traced_ = false;
};

}  // namespace sweepq
