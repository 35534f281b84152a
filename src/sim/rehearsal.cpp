// This file plays all that the engine talks to: the store, the targets and the solver. They answer
// at once, and never fail.

#include "sim/rehearsal.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include <fmt/format.h>

#include "base/random.h"
#include "engine/engine.h"
#include "sim/briefing.h"
#include "sim/rental_bill.h"

namespace sweepq::sim {
namespace {

/// As a part of a trial's length. It is enough to change which trial ends first.
constexpr double widest_wobble = 0.05;

Duration whole_ticks(double seconds) {
  constexpr double a_century = 3.2e9;
  return Duration(std::max<std::int64_t>(std::llround(std::min(seconds, a_century) * 1000), 1));
}

class Rehearsal {
 public:
  Rehearsal(const Scenario& scenario, Pace& pace, Luck luck, int draw)
      : scenario_(scenario), pace_(pace), luck_(luck), draw_(draw), now_(scenario.now) {}

  Forecasts run() {
    tell(PoolsSet{scenario_.pools});
    for (const StepLoad& step : scenario_.steps) {
      add_step(step);
    }
    for (const auto& [target, site] : scenario_.sites) {
      add_site(target, site);
    }
    if (scenario_.policy) {
      for (const Event& event : briefing_.emplace(scenario_, pace_).opening()) {
        tell(event);
      }
    }
    adopt_what_runs();
    open_ready_steps();
    converse();
    while (has_work() && (!ends_.empty() || !host_changes_.empty())) {
      advance();
      converse();
    }
    return conclude();
  }

 private:
  /// A streak, and how far it has come. Its trial id is its place in `chores_`.
  struct Chore {
    Streak streak;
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
    std::size_t chores_left = 0;
    bool is_open = false;
    std::map<LaneId, std::deque<std::size_t>> lanes;
  };

  void tell(const Event& event) { engine_.handle(event, now_); }

  // Setting up

  void add_step(const StepLoad& step) {
    const ExperimentId id = step.settings.experiment;
    tell(step.settings);
    for (const auto& [target, hosts] : step.rentals) {
      tell(RentalSet{id, target, hosts});
    }
    results_[step.experiment].emplace();
    StepProgress& progress = steps_[id];
    for (const Streak& streak : cut_into_streaks(step, scenario_)) {
      if (!streak.batch->underway) {
        progress.lanes[streak.batch->ticket.lane].push_back(chores_.size());
      }
      chores_.push_back({streak, &step});
      ++progress.chores_left;
    }
  }

  void add_site(const std::string& target, const Site& site) {
    for (const HostDescription& host : site.hosts) {
      devices_[host.name] = &host;
      tell(HostSet{host});
    }
    if (site.rental) {
      add_rental(target, site, *site.rental);
    } else if (site.jobs_at_once > 0) {
      tell(QueueSet{target, site.jobs_at_once});
    } else if (site.hosts.empty()) {
      tell(ElasticTargetSet{target});  // Nothing is rented just because it is unknown.
    }
  }

  void add_rental(const std::string& target, const Site& site, const Rental& rental) {
    RentalBill& bill = bills_.try_emplace(target, rental, now_).first->second;
    std::vector<std::string> hosts;
    for (const HostDescription& host : site.hosts) {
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
    for (std::size_t index = 0; index < chores_.size(); ++index) {
      if (const std::optional<Underway>& underway = chores_[index].streak.batch->underway) {
        const SharedTicket ticket = ticket_for(index);
        tell(AttemptAdopted{ticket, underway->placement});
        brief_policy(index);
        start(ticket, underway->placement);
      }
    }
  }

  // The passing of time

  bool has_work() const {
    return std::ranges::any_of(steps_, [](const auto& one) { return one.second.chores_left > 0; });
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
      const StepLoad& step = *chores_[index].step;
      results_.at(step.experiment).value().seconds = to_seconds(now_ - scenario_.now);
      if (--steps_.at(step.settings.experiment).chores_left == 0) {
        open_ready_steps();
      }
    }
    if (briefing_) {
      report_progress();
    }
  }

  void lose_what_runs_on(const std::string& host) {
    for (const auto& [time, index] : std::set(ends_)) {
      if (Chore& chore = chores_[index]; chore.host == host && time > now_) {
        tell(end(index, Cause::loss));
        chore.part_left = chore.streak.trials > 1 ? chore.part_left : 1;
      }
    }
  }

  void report_progress() {
    for (const auto& [time, index] : ends_) {
      if (const std::optional<TrialProfiled>& facts = chores_[index].facts) {
        tell(TrialProgressed{facts->trial, part_left_of(chores_[index]) * facts->remaining_steps,
                             /*has_settled=*/true});
      }
    }
  }

  /// Until the engine has no more to say at this instant.
  void converse() {
    do {
      for (const Event& reply : std::exchange(replies_, {})) {
        tell(reply);
      }
      for (const Action& action : engine_.decide(now_)) {
        std::visit([this](const auto& specific) { act(specific); }, action);
      }
    } while (!replies_.empty());
  }

  Forecasts conclude() {
    for (auto& [experiment, result] : results_) {
      for (const auto& [target, bill] : bills_) {
        result.value().cost += bill.dollars_for(experiment);
      }
    }
    for (const StepLoad& step : scenario_.steps) {
      if (steps_.at(step.settings.experiment).chores_left > 0) {
        results_.at(step.experiment).reset();
      }
    }
    return std::move(results_);
  }

  // The store

  void open_ready_steps() {
    const auto has_ended = [this](ExperimentId need) {
      return steps_.at(need).is_open && steps_.at(need).chores_left == 0;
    };
    for (const StepLoad& step : scenario_.steps) {
      StepProgress& progress = steps_.at(step.settings.experiment);
      if (std::ranges::all_of(step.needs, has_ended) && !std::exchange(progress.is_open, true)) {
        for (const auto& [lane, chores] : progress.lanes) {
          replies_.emplace_back(LaneFilled{step.settings.experiment, lane, now_});
        }
      }
    }
  }

  SharedTicket ticket_for(std::size_t index) const {
    const Chore& chore = chores_[index];
    auto ticket = std::make_shared<Ticket>(chore.streak.batch->ticket);
    ticket->trial = TrialId{index};
    ticket->position = static_cast<std::int64_t>(index);
    ticket->history.attempts = chore.attempts;
    return ticket;
  }

  void brief_policy(std::size_t index) {
    Chore& chore = chores_[index];
    if (!briefing_ || chore.facts) {
      return;
    }
    chore.facts = briefing_->profile(chore.streak, *chore.step);
    if (chore.facts) {
      chore.facts->trial = TrialId{index};
      tell(*chore.facts);
    }
  }

  void act(const FetchTickets& fetch) {
    std::deque<std::size_t>& lane = steps_.at(fetch.experiment).lanes.at(fetch.lane);
    TicketsFetched fetched{fetch.serial, fetch.experiment, fetch.lane};
    while (!lane.empty() &&
           (std::ssize(fetched.tickets) < fetch.fresh || chores_[lane.front()].attempts > 0)) {
      fetched.tickets.push_back(ticket_for(lane.front()));
      brief_policy(lane.front());
      lane.pop_front();
    }
    fetched.has_more_fresh = !lane.empty();
    replies_.emplace_back(std::move(fetched));
  }

  void act(const RecordVerdict& record) {
    const Ticket& ticket = *record.ticket;
    if (record.verdict.state == TrialState::waiting) {
      steps_.at(ticket.experiment).lanes[ticket.lane].push_front(index_of(ticket));
      replies_.emplace_back(LaneFilled{ticket.experiment, ticket.lane, now_});
    }
  }

  // The targets

  static std::size_t index_of(const Ticket& ticket) {
    return static_cast<std::size_t>(ticket.trial);
  }

  void act(const Launch& launch) {
    start(launch.ticket, launch.placement);
    replies_.emplace_back(LaunchAccepted{launch.serial, launch.ticket->attempt()});
  }

  void act(const TestCondition& test) {
    replies_.emplace_back(ConditionTested{test.serial, test.ticket->trial, /*holds=*/true});
  }

  void start(const SharedTicket& ticket, const Placement& placement) {
    Chore& chore = chores_[index_of(*ticket)];
    const std::string& target = ticket->terms->target;
    const double seconds = seconds_of(index_of(*ticket), target, gpu_name_at(placement));
    chore.ticket = ticket;
    chore.host = placement.host;
    chore.launched = now_;
    chore.began =
        now_ + (chore.attempts > 0 && chore.facts ? chore.facts->restart_cost.value_or(0ms) : 0ms);
    chore.ends = chore.began + whole_ticks(seconds * chore.part_left);
    ends_.emplace(chore.ends, index_of(*ticket));
    replies_.emplace_back(AttemptMoved{ticket->attempt(), /*is_running=*/true});
  }

  AttemptEnded end(std::size_t index, Cause cause) {
    Chore& chore = chores_[index];
    const Ticket& ticket = *chore.ticket;
    const std::string& experiment = chore.step->experiment;
    ends_.erase({chore.ends, index});
    chore.part_left = part_left_of(chore);
    ++chore.attempts;
    results_.at(experiment).value().gpu_hours +=
        ticket.resources.gpus * ticket.resources.nodes * to_seconds(now_ - chore.launched) / 3600;
    if (const auto bill = bills_.find(ticket.terms->target); bill != bills_.end()) {
      bill->second.add_use(chore.host, experiment, chore.launched, now_);
    }
    return {ticket.attempt(), {.cause = cause, .exit_code = 0, .done = cause == Cause::exit}};
  }

  double part_left_of(const Chore& chore) const {
    return chore.part_left * to_seconds(chore.ends - std::clamp(now_, chore.began, chore.ends)) /
           to_seconds(chore.ends - chore.began);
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
    const Streak& streak = chores_[index].streak;
    const std::string device = policy::device_name(gpu_name, target);
    const Duration turnaround = scenario_.sites.at(target).turnaround;
    const auto seconds_with = [&](Luck luck) {
      return static_cast<double>(streak.trials) *
             pace_.seconds(*streak.batch, device, turnaround, luck);
    };
    const double seconds = seconds_with(luck_);
    if (draw_ == 0) {
      return seconds;
    }
    const double leeway =
        std::min(std::abs(seconds - seconds_with(Luck::best)), widest_wobble * seconds);
    Random random((static_cast<std::uint64_t>(std::abs(draw_)) << 32U) + index);
    const double wobble = leeway * ((2 * random.uniform()) - 1);
    return draw_ > 0 ? seconds + wobble : seconds - wobble;
  }

  // The policy

  void act(const PlanAction& action) {
    std::visit([this](const auto& specific) { act(specific); }, action);
  }

  void act(const Solve& solve) {
    Solved solved{.serial = solve.serial, .memory = solve.memory};
    solved.allocation = policy::allocate(briefing_.value().policy_for(*solve.problem),
                                         *solve.problem, solved.memory);
    replies_.emplace_back(std::move(solved));
  }

  void act(const Preempt& preempt) {
    replies_.emplace_back(end(index_of(*preempt.ticket), Cause::preemption));
  }

  template <class Other>
  void act(const Other& /*needs_no_answer*/) {}

  const Scenario& scenario_;
  Pace& pace_;
  Luck luck_;
  int draw_;
  TimePoint now_;
  Engine engine_;
  std::optional<Briefing> briefing_;
  std::vector<Event> replies_;
  std::vector<Chore> chores_;
  std::map<ExperimentId, StepProgress> steps_;
  std::set<std::pair<TimePoint, std::size_t>> ends_;
  std::multimap<TimePoint, Event> host_changes_;
  std::map<std::string, const HostDescription*> devices_;
  std::map<std::string, RentalBill> bills_;
  Forecasts results_;
};

}  // namespace

Forecasts rehearse(const Scenario& scenario, Pace& pace, Luck luck, int draw) {
  return Rehearsal(scenario, pace, luck, draw).run();
}

}  // namespace sweepq::sim
