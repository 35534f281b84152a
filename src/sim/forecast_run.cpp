#include "sim/forecast_run.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include <fmt/format.h>

#include "base/random.h"
#include "sim/engine_driver.h"
#include "sim/rental_bill.h"
#include "sim/scenario_inputs.h"

namespace sweepq::sim {
namespace {

/// As a part of a trial's length. It is enough to change which trial ends first.
constexpr double widest_wobble = 0.05;

Duration whole_ticks(double seconds) {
  constexpr double a_century = 3.2e9;
  return Duration(std::max<std::int64_t>(std::llround(std::min(seconds, a_century) * 1000), 1));
}

class ForecastRun : public EngineDriver {
 public:
  ForecastRun(const Scenario& scenario, TrialTimes& times, SpeedCase speed_case, int draw)
      : scenario_(scenario), times_(times), speed_case_(speed_case), draw_(draw) {}

  Forecasts run() {
    now_ = scenario_.now;
    tell(PoolsSet{scenario_.pools});
    for (const StepLoad& step : scenario_.steps) {
      add_step(step);
    }
    for (const auto& [target, sim_target] : scenario_.sim_targets) {
      add_target(target, sim_target);
    }
    if (scenario_.policy) {
      for (const Event& event : inputs_.emplace(scenario_, times_).opening()) {
        tell(event);
      }
    }
    adopt_what_runs();
    open_ready_steps();
    run_instant();
    while (has_work() && (!ends_.empty() || !host_changes_.empty())) {
      advance();
      run_instant();
    }
    return conclude();
  }

 private:
  /// A group, and how far it has come. Its trial id is its place in `tasks_`.
  struct SimTask {
    TrialGroup group;
    const StepLoad* step = nullptr;
    /// Of its work, as of `began`.
    double part_left = 1;
    int attempts = 0;
    /// If a policy governs it.
    std::optional<TrialProfiled> facts;
    /// While it runs.
    SharedTicket ticket;
    std::string host;
    TimePoint launched;
    TimePoint began;
    TimePoint ends;
  };

  struct StepProgress {
    std::size_t tasks_left = 0;
    bool is_open = false;
    std::map<WaitListId, std::deque<std::size_t>> wait_lists;
  };

  // Setting up

  void add_step(const StepLoad& step) {
    const ExperimentId id = step.settings.experiment;
    tell(step.settings);
    for (const auto& [target, hosts] : step.rentals) {
      tell(RentalSet{id, target, hosts});
    }
    results_[step.experiment].emplace();
    StepProgress& progress = steps_[id];
    for (const TrialGroup& group : cut_into_groups(step, scenario_)) {
      if (!group.batch->underway) {
        progress.wait_lists[group.batch->ticket.wait_list].push_back(tasks_.size());
      }
      tasks_.push_back({group, &step});
      ++progress.tasks_left;
    }
  }

  void add_target(const std::string& target, const SimTarget& sim_target) {
    for (const HostDescription& host : sim_target.hosts) {
      devices_[host.name] = &host;
      tell(HostSet{host});
    }
    if (sim_target.rental) {
      add_rental(target, sim_target, *sim_target.rental);
    } else if (sim_target.jobs_at_once > 0) {
      tell(QueueSet{target, sim_target.jobs_at_once});
    } else if (sim_target.hosts.empty()) {
      tell(ElasticTargetSet{target});  // Nothing is rented just because it is unknown.
    }
  }

  void add_rental(const std::string& target, const SimTarget& sim_target,
                  const RentalOffer& rental) {
    RentalBill& bill = bills_.try_emplace(target, rental, now_).first->second;
    std::vector<std::string> hosts;
    for (const HostDescription& host : sim_target.hosts) {
      bill.add_host(hosts.emplace_back(host.name));
    }
    int wanted = 0;
    for (const StepLoad& step : scenario_.steps) {
      wanted = std::max(wanted, step.rentals.contains(target) ? step.rentals.at(target) : 0);
    }
    while (std::ssize(hosts) < wanted) {
      HostDescription host = rental.instance;
      host.name = hosts.emplace_back(fmt::format("{} {:06}", target, hosts.size()));
      devices_[host.name] = &rental.instance;
      host_changes_.emplace(now_ + rental.boot, HostSet{std::move(host)});
    }
    if (const std::optional<TimePoint> end = bill.end_of_money(wanted)) {
      for (const std::string& host : hosts) {
        host_changes_.emplace(*end, HostGone{host});
      }
      std::erase_if(host_changes_, [&](const auto& change) {
        const auto* arrival = std::get_if<HostSet>(&change.second);
        return arrival != nullptr && arrival->host.target == target && change.first >= *end;
      });
    }
  }

  void adopt_what_runs() {
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      if (const std::optional<Underway>& underway = tasks_[index].group.batch->underway) {
        const SharedTicket ticket = ticket_for(index);
        tell(AttemptAdopted{ticket, underway->placement});
        profile_task(index);
        start(ticket, underway->placement);
      }
    }
  }

  // The passing of time

  bool has_work() const {
    return std::ranges::any_of(steps_, [](const auto& one) { return one.second.tasks_left > 0; });
  }

  void advance() {
    TimePoint next = engine_.wake_at().value_or(TimePoint::max());
    next = std::min(next, ends_.empty() ? next : ends_.begin()->first);
    next = std::min(next, host_changes_.empty() ? next : host_changes_.begin()->first);
    now_ = std::max(next, now_ + 1ms);
    while (!host_changes_.empty() && host_changes_.begin()->first <= now_) {
      const Event change = host_changes_.extract(host_changes_.begin()).mapped();
      tell(change);
      if (const auto* gone = std::get_if<HostGone>(&change)) {
        lose_what_runs_on(gone->host);
      }
    }
    while (!ends_.empty() && ends_.begin()->first <= now_) {
      const std::size_t index = ends_.begin()->second;
      tell(end(index, Cause::exit));
      const StepLoad& step = *tasks_[index].step;
      results_.at(step.experiment).value().seconds = to_seconds(now_ - scenario_.now);
      if (--steps_.at(step.settings.experiment).tasks_left == 0) {
        open_ready_steps();
      }
    }
    if (inputs_) {
      report_progress();
    }
  }

  void lose_what_runs_on(const std::string& host) {
    for (const auto& [time, index] : std::set(ends_)) {
      if (SimTask& task = tasks_[index]; task.host == host && time > now_) {
        tell(end(index, Cause::loss));
        task.part_left = task.group.trials > 1 ? task.part_left : 1;
      }
    }
  }

  void report_progress() {
    for (const auto& [time, index] : ends_) {
      if (const std::optional<TrialProfiled>& facts = tasks_[index].facts) {
        tell(TrialProgressed{facts->trial, part_left_of(tasks_[index]) * facts->remaining_steps,
                             /*has_settled=*/true});
      }
    }
  }

  Forecasts conclude() {
    for (auto& [experiment, result] : results_) {
      for (const auto& [target, bill] : bills_) {
        result.value().cost += bill.dollars_for(experiment);
      }
    }
    for (const StepLoad& step : scenario_.steps) {
      if (steps_.at(step.settings.experiment).tasks_left > 0) {
        results_.at(step.experiment).reset();
      }
    }
    return std::move(results_);
  }

  // The store

  void open_ready_steps() {
    const auto has_ended = [this](ExperimentId need) {
      return steps_.at(need).is_open && steps_.at(need).tasks_left == 0;
    };
    for (const StepLoad& step : scenario_.steps) {
      StepProgress& progress = steps_.at(step.settings.experiment);
      if (std::ranges::all_of(step.needs, has_ended) && !std::exchange(progress.is_open, true)) {
        for (const auto& [wait_list, tasks] : progress.wait_lists) {
          reply(WaitListFilled{step.settings.experiment, wait_list, now_});
        }
      }
    }
  }

  SharedTicket ticket_for(std::size_t index) const {
    const SimTask& task = tasks_[index];
    auto ticket = std::make_shared<Ticket>(task.group.batch->ticket);
    ticket->trial = TrialId{index};
    ticket->position = static_cast<std::int64_t>(index);
    ticket->history.attempts = task.attempts;
    return ticket;
  }

  void profile_task(std::size_t index) {
    SimTask& task = tasks_[index];
    if (!inputs_ || task.facts) {
      return;
    }
    task.facts = inputs_->profile(task.group, *task.step);
    if (task.facts) {
      task.facts->trial = TrialId{index};
      tell(*task.facts);
    }
  }

  TicketsFetched fetch(const FetchTickets& request) override {
    std::deque<std::size_t>& wait_list =
        steps_.at(request.experiment).wait_lists.at(request.wait_list);
    TicketsFetched fetched{request.serial, request.experiment, request.wait_list};
    while (!wait_list.empty() && (std::ssize(fetched.tickets) < request.fresh ||
                                  tasks_[wait_list.front()].attempts > 0)) {
      fetched.tickets.push_back(ticket_for(wait_list.front()));
      profile_task(wait_list.front());
      wait_list.pop_front();
    }
    fetched.has_more_fresh = !wait_list.empty();
    return fetched;
  }

  void record(const RecordVerdict& ended) override {
    const Ticket& ticket = *ended.ticket;
    if (ended.verdict.state == TrialState::waiting) {
      steps_.at(ticket.experiment).wait_lists[ticket.wait_list].push_front(index_of(ticket));
      reply(WaitListFilled{ticket.experiment, ticket.wait_list, now_});
    }
  }

  // The targets

  static std::size_t index_of(const Ticket& ticket) {
    return static_cast<std::size_t>(ticket.trial);
  }

  void launch(const Launch& request) override { start(request.ticket, request.placement); }

  void start(const SharedTicket& ticket, const Placement& placement) {
    SimTask& task = tasks_[index_of(*ticket)];
    const std::string& target = ticket->constraints->target;
    const double seconds = seconds_of(index_of(*ticket), target, gpu_name_at(placement));
    task.ticket = ticket;
    task.host = placement.host;
    task.launched = now_;
    task.began =
        now_ + (task.attempts > 0 && task.facts ? task.facts->restart_cost.value_or(0ms) : 0ms);
    task.ends = task.began + whole_ticks(seconds * task.part_left);
    ends_.emplace(task.ends, index_of(*ticket));
    reply(AttemptMoved{ticket->attempt(), /*is_running=*/true});
  }

  AttemptEnded end(std::size_t index, Cause cause) {
    SimTask& task = tasks_[index];
    const Ticket& ticket = *task.ticket;
    const std::string& experiment = task.step->experiment;
    ends_.erase({task.ends, index});
    task.part_left = part_left_of(task);
    ++task.attempts;
    results_.at(experiment).value().gpu_hours +=
        ticket.resources.gpus * ticket.resources.nodes * to_seconds(now_ - task.launched) / 3600;
    if (const auto bill = bills_.find(ticket.constraints->target); bill != bills_.end()) {
      bill->second.add_use(task.host, experiment, task.launched, now_);
    }
    // The engine would halt a search whose trials do not report its objective.
    return {ticket.attempt(),
            {.cause = cause, .exit_code = 0, .done = cause == Cause::exit},
            {{ticket.constraints->needed_metric, 0.0}}};
  }

  double part_left_of(const SimTask& task) const {
    return task.part_left * to_seconds(task.ends - std::clamp(now_, task.began, task.ends)) /
           to_seconds(task.ends - task.began);
  }

  std::string gpu_name_at(const Placement& placement) const {
    const auto host = devices_.find(placement.host);
    if (placement.gpus.empty() || host == devices_.end()) {
      return {};
    }
    const std::vector<Gpu>& gpus = host->second->reading.gpus;
    const auto gpu = std::ranges::find(gpus, placement.gpus.front().uuid, &Gpu::uuid);
    return gpu == gpus.end() ? "" : gpu->name;
  }

  double seconds_of(std::size_t index, const std::string& target, const std::string& gpu_name) {
    const TrialGroup& group = tasks_[index].group;
    const std::string device = policy::device_name(gpu_name, target);
    const Duration turnaround = scenario_.sim_targets.at(target).turnaround;
    const auto seconds_with = [&](SpeedCase speed_case) {
      return static_cast<double>(group.trials) *
             times_.seconds(*group.batch, device, turnaround, speed_case);
    };
    const double seconds = seconds_with(speed_case_);
    if (draw_ == 0) {
      return seconds;
    }
    const double leeway =
        std::min(std::abs(seconds - seconds_with(SpeedCase::best)), widest_wobble * seconds);
    Random random((static_cast<std::uint64_t>(std::abs(draw_)) << 32U) + index);
    const double wobble = leeway * ((2 * random.uniform()) - 1);
    return draw_ > 0 ? seconds + wobble : seconds - wobble;
  }

  // The policy

  policy::Allocation solve(const policy::Problem& problem, policy::Memory& memory) override {
    return policy::allocate(inputs_.value().policy_for(problem), problem, memory);
  }

  AttemptEnded preempt(const Ticket& ticket) override {
    return end(index_of(ticket), Cause::preemption);
  }

  const Scenario& scenario_;
  TrialTimes& times_;
  SpeedCase speed_case_;
  int draw_;
  std::optional<ScenarioInputs> inputs_;
  std::vector<SimTask> tasks_;
  std::map<ExperimentId, StepProgress> steps_;
  std::set<std::pair<TimePoint, std::size_t>> ends_;
  std::multimap<TimePoint, Event> host_changes_;
  std::map<std::string, const HostDescription*> devices_;
  std::map<std::string, RentalBill> bills_;
  Forecasts results_;
};

}  // namespace

Forecasts run_forecast(const Scenario& scenario, TrialTimes& times, SpeedCase speed_case,
                       int draw) {
  return ForecastRun(scenario, times, speed_case, draw).run();
}

}  // namespace sweepq::sim
