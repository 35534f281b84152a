// The default mechanism: a simulation's jobs are trials, and the engine of real runs schedules
// them.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "engine/planner_inputs.h"
#include "sim/engine_driver.h"
#include "sim/world.h"

namespace sweepq::sim {
namespace {

constexpr ExperimentId the_experiment{1};
constexpr TimePoint no_tick = TimePoint::max();

/// The engine holds only some hundreds of a wait list's tickets, and the policy must see every job.
WaitListId wait_list_for(JobId job) {
  return WaitListId{static_cast<std::int64_t>(job / 256)};
}

JobId job_of(const Ticket& ticket) {
  return static_cast<JobId>(ticket.trial);
}

double seconds_of(TimePoint time) {
  return to_seconds(time.time_since_epoch());
}

/// The first tick that is not before that time.
TimePoint tick_from(double seconds) {
  if (seconds > 1000 * longest_time) {
    return no_tick;
  }
  const TimePoint nearest{Duration(std::llround(seconds * 1000))};
  return seconds_of(nearest) < seconds ? nearest + 1ms : nearest;
}

class EngineMechanism : public EngineDriver {
 public:
  explicit EngineMechanism(World& world) : world_(world) {}

  void run() {
    const std::optional<Snapshot> snapshot = world_.resume();
    now_ = tick_from(world_.now());
    describe_cluster();
    if (snapshot) {
      restore(*snapshot);
    }
    while (!world_.is_over()) {
      const TimePoint next = next_instant();
      if (world_.is_checkpoint_due_by(seconds_of(next))) {
        save();
      }
      advance_to(next);
      report_changes();
      schedule();
      update_rates();
    }
  }

 private:
  // Setting up

  void describe_cluster() {
    PolicySet settings =
        settings_for(world_.settings().policy, columns(), world_.settings().round, {});
    settings.may_span_hosts = true;
    tell(settings);
    tell(ExperimentSet{.experiment = the_experiment});
    tell(SpeedsSet{world_.speeds(), world_.scales()});
    world_.refresh_prices();
    tell(prices_of(columns()));

    // The engine numbers GPUs by their hosts' names, and these keep its numbers the same as ours.
    const std::span<const GpuSlot> slots = world_.slots();
    std::vector<HostDescription> hosts(slots.empty() ? 0 : slots.back().server + 1);
    for (std::size_t gpu = 0; gpu < slots.size(); ++gpu) {
      const std::string number = std::to_string(gpu);
      hosts[slots[gpu].server].reading.gpus.push_back(
          {.uuid = number, .index = number, .name = world_.gpu_types()[slots[gpu].type].name});
    }
    for (std::size_t server = 0; server < hosts.size(); ++server) {
      HostDescription& host = hosts[server];
      host.name = fmt::format("{:07}", server);
      host.target = constraints_->target;
      host.is_shared = false;
      tell(HostSet{std::move(host)});
    }
  }

  /// With the prices of this moment.
  std::vector<GpuColumn> columns() const {
    std::vector<GpuColumn> columns;
    for (const policy::GpuType& type : world_.gpu_types()) {
      columns.push_back(
          {.kind = {constraints_->target, type.name}, .dollars_per_hour = type.price});
    }
    return columns;
  }

  void save() {
    Snapshot snapshot{.plan = engine_.plan()};
    for (const auto& [job, attempt] : attempts_) {
      snapshot.attempts.push_back(attempt);
    }
    world_.save(std::move(snapshot));
  }

  /// The engine launches the assigned jobs again, and finds them running.
  void restore(const Snapshot& snapshot) {
    for (const Attempt& attempt : snapshot.attempts) {
      attempts_.emplace(attempt.job, attempt);
    }
    for (const JobId job : world_.active_jobs()) {
      submit(job);
    }
    tell(PlanRestored{std::make_shared<Plan>(snapshot.plan)});
    schedule();
  }

  // The passing of time

  TimePoint next_instant() {
    TimePoint next = tick_from(world_.next_arrival());
    for (const auto& [job, attempt] : attempts_) {
      next = std::min(next, attempt.ends);
    }
    if (next == no_tick && attempts_.empty()) {
      world_.refuse_to_wait_for_ever();
    }
    if (world_.settings().policy.reads_prices()) {
      next = std::min(next, tick_from(world_.next_price_change()));
    }
    return std::min(next, engine_.wake_at().value_or(no_tick));
  }

  void advance_to(TimePoint time) {
    const double start = seconds_of(now_);
    const double end = seconds_of(time);
    for (const auto& [job, attempt] : attempts_) {
      const double remaining = world_.progress(job).remaining_steps;
      const Duration worked = std::max(time - std::max(now_, attempt.ready), 0ms);
      const double steps = attempt.ends <= time ? remaining : attempt.rate * to_seconds(worked);
      world_.record(job, attempt.partner, attempt.gpus, start, end, std::min(steps, remaining));
      const std::size_t type = type_of(attempt);
      world_.measure(JobGroup::of(job, attempt.partner), type);
      if (job <= attempt.partner) {
        world_.occupy(type, static_cast<double>(attempt.gpus.size()), start, end);
      }
    }
    now_ = time;
    world_.state().now = end;
  }

  void report_changes() {
    for (auto entry = attempts_.begin(); entry != attempts_.end();) {
      const JobId job = entry->first;
      if (const double remaining = world_.progress(job).remaining_steps; remaining > 0) {
        tell(TrialProgressed{TrialId{job}, remaining});
        ++entry;
      } else {
        world_.finish(job, world_.now());
        tell(end_of(job, Cause::exit));
        entry = attempts_.erase(entry);
      }
    }
    for (const JobId job : world_.admit()) {
      submit(job);
    }
    if (world_.refresh_prices()) {
      tell(prices_of(columns()));
    }
    if (std::exchange(world_.state().is_allocation_stale, false)) {  // A pair has been measured.
      tell(SpeedsSet{world_.speeds(), world_.scales()});
    }
  }

  void schedule() {
    const TimePoint round_began = engine_.plan().round_began;
    const std::int64_t solves = world_.state().solves;
    run_instant();
    if (engine_.plan().round_began != round_began || world_.state().solves != solves) {
      world_.show_round(engine_.plan());
    }
  }

  // The store

  /// To the policy each job is an experiment, so that it shares its weight with no other.
  void submit(JobId job) {
    const SimJob& asked = world_.job(job);
    const std::optional<double> deadline = world_.deadline(job);
    tell(TrialProfiled{.trial = TrialId{job},
                       .profile = world_.profile(job),
                       .remaining_steps = world_.progress(job).remaining_steps,
                       .weight = asked.weight,
                       .arrived = tick_from(asked.arrival),
                       .deadline = deadline ? std::optional(tick_from(*deadline)) : std::nullopt,
                       .restart_cost = world_.settings().preemption_cost,
                       .experiment = ExperimentId{static_cast<std::int64_t>(job)}});
    tell(put_in_wait_list(job));
  }

  WaitListFilled put_in_wait_list(JobId job) {
    wait_lists_[wait_list_for(job)].push_back(std::make_shared<Ticket>(
        Ticket{.trial = TrialId{job},
               .experiment = the_experiment,
               .wait_list = wait_list_for(job),
               .history = {.attempts = world_.progress(job).attempts},
               .resources = {.gpus = static_cast<double>(world_.job(job).scale), .cpus = 0},
               .constraints = constraints_}));
    return {the_experiment, wait_list_for(job), now_};
  }

  TicketsFetched fetch(const FetchTickets& request) override {
    return {request.serial, request.experiment, request.wait_list,
            std::exchange(wait_lists_[request.wait_list], {})};
  }

  void record(const RecordVerdict& ended) override {
    if (ended.verdict.state == TrialState::waiting) {
      reply(put_in_wait_list(job_of(*ended.ticket)));
    } else {
      invariant(ended.verdict.state == TrialState::succeeded, "a simulated job never fails");
    }
  }

  // The hosts

  void launch(const Launch& request) override {
    const JobId job = job_of(*request.ticket);
    const bool is_restart = request.ticket->history.attempts > 0;
    Attempt attempt{.job = job,
                    .ready = now_ + (is_restart ? world_.settings().preemption_cost : 0ms),
                    .partner = job,
                    .ends = no_tick};
    add_gpus(attempt, request.placement);
    for (const Placement& peer : request.peers) {
      add_gpus(attempt, peer);
    }
    attempts_.try_emplace(job, std::move(attempt));
    // It loses no steps to a preemption, however early.
    reply(
        TrialProgressed{TrialId{job}, world_.progress(job).remaining_steps, /*has_settled=*/true});
  }

  static void add_gpus(Attempt& attempt, const Placement& placement) {
    for (const GpuGrant& grant : placement.gpus) {
      attempt.gpus.push_back(std::stoul(grant.index));
    }
  }

  AttemptEnded end_of(JobId job, Cause cause) {
    return {.attempt = {TrialId{job}, ++world_.progress(job).attempts},
            .outcome = {.cause = cause, .exit_code = 0}};
  }

  std::size_t type_of(const Attempt& attempt) const {
    return world_.slots()[attempt.gpus.front()].type;
  }

  /// Jobs run at the rate that follows from where they were put, whatever the engine had in mind.
  void update_rates() {
    std::vector<Attempt*> holders(world_.slots().size());
    for (auto& [job, attempt] : attempts_) {
      attempt.partner = job;
      for (const std::size_t gpu : attempt.gpus) {
        if (Attempt* other = std::exchange(holders[gpu], &attempt)) {
          invariant(other->gpus == attempt.gpus &&
                        (other->partner == other->job || other->partner == job),
                    "GPUs are shared only by two jobs, and all of them");
          other->partner = job;
          attempt.partner = other->job;
        }
      }
    }
    for (auto& [job, attempt] : attempts_) {
      const double rate = world_.rate(job, JobGroup::of(job, attempt.partner), type_of(attempt));
      if (std::exchange(attempt.rate, rate) != rate) {
        attempt.ends = end_at_its_rate(attempt);
      }
    }
  }

  TimePoint end_at_its_rate(const Attempt& attempt) const {
    const double remaining = world_.progress(attempt.job).remaining_steps;
    const TimePoint length = attempt.rate > 0 ? tick_from(remaining / attempt.rate) : no_tick;
    return length == no_tick ? no_tick : std::max(now_, attempt.ready) + length.time_since_epoch();
  }

  // The policy's actions

  policy::Allocation solve(const policy::Problem& problem, policy::Memory& memory) override {
    return world_.solve(problem, memory);
  }

  AttemptEnded preempt(const Ticket& ticket) override {
    const JobId job = job_of(ticket);
    ++world_.state().leases_ended;
    attempts_.erase(job);
    return end_of(job, Cause::preemption);
  }

  void extend_lease() override {
    ++world_.state().leases_ended;
    ++world_.state().leases_extended;
  }

  World& world_;
  std::shared_ptr<const Constraints> constraints_ = std::make_shared<Constraints>();
  /// Tickets that the engine has yet to fetch.
  std::map<WaitListId, std::vector<SharedTicket>> wait_lists_;
  std::map<JobId, Attempt> attempts_;
};

}  // namespace

void run_engine(World& world) {
  EngineMechanism(world).run();
}

}  // namespace sweepq::sim
