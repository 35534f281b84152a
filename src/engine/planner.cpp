#include "engine/planner.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "engine/dispatch.h"

namespace sweepq::planning {
namespace {

/// How long free GPUs wait for an allocation, before they are handed out by the last one.
constexpr Duration solve_patience = 1s;

/// `min_jct` favours a job as it nears its end, and once it has waited long, so its answer ages
/// even if nothing happens. It is asked again about every ten rounds.
bool has_aged(const PolicySet& settings, TimePoint round_began, TimePoint now) {
  const Duration period = 10 * settings.round;
  return settings.policy.family == policy::Family::min_jct &&
         round_began.time_since_epoch() / period != now.time_since_epoch() / period;
}

JobId job_of(TrialId trial) {
  return static_cast<JobId>(trial);
}

}  // namespace

Planner::Planner(EngineState& state, const PolicySet& settings)
    : state_(state), settings_(settings), supply_(settings.gpu_kinds) {
  for (const GpuKind& kind : settings.gpu_kinds) {
    problem_.gpu_types.push_back({kind.name});
  }
  plan_.accounts = Accounts(settings.gpu_kinds.size(), {});
  for (auto& [id, experiment] : state.experiments) {
    for (Waiter& waiter : experiment.backlog.waiters()) {
      waiter.is_planned = false;
    }
  }
}

// Events

void Planner::handle(const Event& event, TimePoint now) {
  now_ = now;
  const auto hosts_changed = [this] { is_supply_stale_ = true; };
  std::visit(Overloaded{
                 [this](const PlanEvent& ours) {
                   std::visit([this](const auto& specific) { on(specific); }, ours);
                 },
                 [&](const HostSet&) { hosts_changed(); },
                 [&](const HostGone&) { hosts_changed(); },
                 [&](const HostMeasured&) { hosts_changed(); },
                 [this](const TicketsFetched&) { has_new_tickets_ = true; },
                 [this](const PoolsSet&) { may_have_room_ = true; },
                 [this](const ExperimentSet&) { may_have_room_ = true; },
                 [](const auto& /*other*/) {},
             },
             event);
}

void Planner::on(const SpeedsSet& event) {
  invariant(event.speeds.gpu_types() == settings_.gpu_kinds.size() &&
                event.speeds.profiles() == event.scales.size() &&
                event.scales.size() >= speeds_.scales.size(),
            "speeds have a column for each kind of GPU, and keep their profiles");
  speeds_ = event;
  problem_.speeds = speeds_that_fit(speeds_.speeds, speeds_.scales, problem_.gpu_types);
  is_allocation_stale_ = true;
}

void Planner::on(const PricesSet& event) {
  for (std::size_t type = 0; type < problem_.gpu_types.size(); ++type) {
    problem_.gpu_types[type].price = event.dollars_per_hour.at(type);
  }
  is_allocation_stale_ = is_allocation_stale_ || settings_.policy.reads_prices();
}

void Planner::on(const TrialProfiled& event) {
  const JobId job = job_of(event.trial);
  if (const auto known = candidates_.find(job); known != candidates_.end()) {
    PartyAccounts& row = *plan_.accounts.find(Party::of(job));
    invariant(speeds_.scales.at(event.profile) == row.scale, "a trial keeps its number of GPUs");
    row.profile = event.profile;
    known->second.facts = event;
    is_allocation_stale_ = true;
  } else if (state_.live.contains(event.trial)) {
    absent_[job] = event;
  } else {
    absent_.erase(job);
    admit(event);
    has_new_tickets_ = true;
  }
}

void Planner::on(const TrialProgressed& event) {
  const JobId job = job_of(event.trial);
  if (const auto known = candidates_.find(job); known != candidates_.end()) {
    known->second.facts.remaining_steps = event.remaining_steps;
  } else if (const auto absent = absent_.find(job); absent != absent_.end()) {
    absent->second.remaining_steps = event.remaining_steps;
  }
}

void Planner::on(const Solved& event) {
  if (!solve_ || solve_->question.serial != event.serial) {
    return;
  }
  leases().settle(plan_, now_);
  plan_.accounts.set_shares(solve_->problem->jobs, event.allocation, 0);
  plan_.memory = event.memory;
  solve_.reset();
  has_new_allocation_ = true;
}

void Planner::on(const PlanRestored& event) {
  take_in_supply();
  invariant(own_attempts_ == 0 && event.plan->accounts.jobs().size() == candidates_.size(),
            "a plan is restored before any launch, and with the trials that it had");
  plan_ = *event.plan;
  is_allocation_stale_ = false;
  may_have_room_ = false;
}

// Trials that come and go

Leases Planner::leases() const {
  return {settings_.policy, problem_.speeds, supply_.slots(), settings_.round, candidates_};
}

void Planner::admit(const TrialProfiled& facts) {
  const JobId job = job_of(facts.trial);
  leases().settle(plan_, now_);
  plan_.accounts.add(job, facts.profile, speeds_.scales.at(facts.profile), 0);
  candidates_[job] = {facts};
  tenants_[job] = {.since = now_};
  is_allocation_stale_ = true;
  may_have_room_ = true;
}

void Planner::dismiss(JobId job) {
  unseat(job);
  plan_.accounts.remove(job);
  candidates_.erase(job);
  tenants_.erase(job);
  is_allocation_stale_ = true;
}

/// Its partner keeps the seat.
void Planner::unseat(JobId job) {
  leases().settle(plan_, now_);
  std::erase_if(plan_.seats, [job](const Seat& seat) { return seat.party == Party::of(job); });
  for (Seat& seat : plan_.seats) {
    if (seat.party.has(job)) {
      seat.party = Party::of(seat.party.partner_of(job));
    }
  }
  may_have_room_ = true;
}

/// Every way in which a trial leaves the engine's hands ends in a RecordVerdict.
void Planner::take_in_verdicts() {
  for (const Action& action : state_.actions) {
    const auto* handed_back = std::get_if<RecordVerdict>(&action);
    if (handed_back == nullptr) {
      continue;
    }
    const JobId job = job_of(handed_back->ticket->trial);
    const Verdict& verdict = handed_back->verdict;
    if (const auto found = tenants_.find(job); found == tenants_.end()) {
      is_supply_stale_ = true;
      may_have_room_ = true;
    } else {
      Tenant& tenant = found->second;
      if (!tenant.gpus.empty()) {
        --own_attempts_;
        is_supply_stale_ = supply_.remove_attempt(tenant.gpus) || is_supply_stale_;
      }
      if (tenant.stage == Stage::leaving && is_pending(verdict.state) && verdict.delay == 0ms) {
        tenant = {.since = now_};
        continue;
      }
      absent_[job] = candidates_.at(job).facts;
      dismiss(job);
    }
    if (!is_pending(verdict.state)) {
      absent_.erase(job);
    }
  }
}

void Planner::take_in_tickets() {
  for (auto& [id, experiment] : state_.experiments) {
    for (Waiter& waiter : experiment.backlog.waiters()) {
      if (waiter.is_planned) {
        continue;
      }
      const JobId job = job_of(waiter.ticket->trial);
      if (const auto returned = absent_.extract(job)) {
        admit(returned.mapped());
      }
      if (const auto tenant = tenants_.find(job); tenant != tenants_.end()) {
        waiter.is_planned = true;
        tenant->second.stage = Stage::waiting;
        tenant->second.ticket = waiter.ticket;
      }
    }
  }
}

void Planner::take_in_supply() {
  is_supply_stale_ = false;
  other_attempts_ = state_.live.size() - own_attempts_;
  if (!supply_.refresh(state_.capacity)) {
    return;
  }
  const std::vector<int> counts = supply_.counts();
  for (std::size_t type = 0; type < counts.size(); ++type) {
    problem_.gpu_types[type].count = counts[type];
  }
  problem_.speeds = speeds_that_fit(speeds_.speeds, speeds_.scales, problem_.gpu_types);
  leases().settle(plan_, now_);
  std::erase_if(plan_.seats, [this](const Seat& seat) {
    return !std::ranges::all_of(seat.gpus,
                                [this](std::size_t gpu) { return supply_.slots()[gpu].is_usable; });
  });
  is_allocation_stale_ = true;
  may_have_room_ = true;
}

/// The store keeps a trial that was stopped on its way through, and does not say so.
void Planner::give_up_on_missing_tickets() {
  std::vector<JobId> missing;
  for (const auto& [job, tenant] : tenants_) {
    if (tenant.stage == Stage::expected && has_passed(answer_time, tenant.since, now_)) {
      missing.push_back(job);
    }
  }
  for (const JobId job : missing) {
    absent_[job] = candidates_.at(job).facts;
    dismiss(job);
  }
}

// Deciding

void Planner::decide(TimePoint now) {
  now_ = now;
  take_in_verdicts();
  if (std::exchange(has_new_tickets_, false)) {
    take_in_tickets();
  }
  if (is_supply_stale_ || state_.live.size() != own_attempts_ + other_attempts_) {
    take_in_supply();
  }
  repeat_preemptions();
  const bool is_round_over = has_passed(settings_.round, plan_.round_began, now);
  if (is_round_over) {
    give_up_on_missing_tickets();
    is_allocation_stale_ = is_allocation_stale_ || (!solve_ && !has_new_allocation_ &&
                                                    has_aged(settings_, plan_.round_began, now));
  }
  if (state_.pause || tenants_.empty()) {
    return;
  }
  ask_for_allocation();
  const bool has_news = std::exchange(has_new_allocation_, false);
  if (!has_news && awaits_allocation()) {
    return;
  }
  if (has_news || is_round_over) {
    begin_round();
  }
  fill_and_launch();
  state_.wake_by(plan_.round_began + settings_.round);
}

/// One solve is open at a time, or a stream of changes could make every answer stale.
void Planner::ask_for_allocation() {
  if (solve_ ? has_passed(answer_time, solve_->question.asked, now_) : is_allocation_stale_) {
    is_allocation_stale_ = false;
    solve_ = {{next(state_.last_serial), now_}, std::make_shared<policy::Problem>(pose_problem())};
    state_.actions.emplace_back(Solve{solve_->question.serial, solve_->problem, plan_.memory});
  }
  if (solve_) {
    state_.wake_by(solve_->question.asked + answer_time);
  }
}

bool Planner::awaits_allocation() {
  if (!solve_ || has_passed(solve_patience, solve_->question.asked, now_)) {
    return false;
  }
  state_.wake_by(solve_->question.asked + solve_patience);
  return true;
}

policy::Problem Planner::pose_problem() const {
  policy::Problem problem = problem_;
  problem.jobs.reserve(candidates_.size());
  for (const PartyAccounts& row : plan_.accounts.jobs()) {
    const TrialProfiled& facts = candidates_.at(row.party.first).facts;
    problem.jobs.push_back(
        {.id = row.party.first,
         .profile = row.profile,
         .scale = row.scale,
         .weight = facts.weight,
         .remaining_steps = facts.remaining_steps,
         .seconds_since_arrival = to_seconds(std::max(now_ - facts.arrived, 0ms)),
         .seconds_to_deadline =
             facts.deadline ? std::optional(to_seconds(*facts.deadline - now_)) : std::nullopt});
  }
  return problem;
}

void Planner::begin_round() {
  leases().settle(plan_, now_);
  may_have_room_ = false;
  for (const auto& [job, tenant] : tenants_) {
    if (tenant.is_held_up) {
      candidates_.at(job).is_left_out = true;
      may_have_room_ = true;
    }
  }
  plan_.seats = leases().renew(plan_, now_);
  plan_.round_began = now_;

  std::vector<JobId> staying;
  for (const Seat& seat : plan_.seats) {
    seat.party.for_each([&](JobId job) {
      if (tenants_.at(job).gpus == seat.gpus) {
        staying.push_back(job);
      }
    });
  }
  std::ranges::sort(staying);
  for (auto& [job, tenant] : tenants_) {
    if (tenant.stage != Stage::running) {
      continue;
    }
    if (std::ranges::binary_search(staying, job)) {
      state_.actions.emplace_back(ExtendLease{tenant.ticket});
    } else {
      preempt(tenant);
    }
  }
}

void Planner::preempt(Tenant& tenant) {
  tenant.stage = Stage::leaving;
  tenant.since = now_;
  candidates_.at(job_of(tenant.ticket->trial)).is_running = false;
  state_.live.at(tenant.ticket->trial).is_preempted = true;
  state_.actions.emplace_back(Preempt{tenant.ticket});
  state_.wake_by(now_ + answer_time);
}

void Planner::repeat_preemptions() {
  for (const auto& [trial, attempt] : state_.live) {
    const auto tenant = attempt.is_preempted ? tenants_.find(job_of(trial)) : tenants_.end();
    if (tenant == tenants_.end()) {
      continue;
    }
    if (has_passed(answer_time, tenant->second.since, now_)) {
      preempt(tenant->second);
    }
    state_.wake_by(tenant->second.since + answer_time);
  }
}

/// A trial that cannot start after all gives its seat to the next in rank.
void Planner::fill_and_launch() {
  if (may_have_room_) {
    for (auto& [job, candidate] : candidates_) {
      candidate.is_left_out = false;
    }
  }
  do {
    if (std::exchange(may_have_room_, false)) {
      leases().settle(plan_, now_);
      plan_.seats = leases().fill(plan_, now_);
    }
    std::vector<JobId> held_up;
    for (const Seat& seat : plan_.seats) {
      seat.party.for_each([&](JobId job) {
        if (tenants_.at(job).stage == Stage::waiting && is_vacant(seat, job) &&
            !launch(seat, job)) {
          held_up.push_back(job);
        }
      });
    }
    for (const JobId job : held_up) {
      tenants_.at(job).is_held_up = true;
      candidates_.at(job).is_left_out = true;
      unseat(job);
    }
  } while (may_have_room_);
}

/// Whether nobody but the job's partner is on the seat's GPUs.
bool Planner::is_vacant(const Seat& seat, JobId job) const {
  const Tenant& partner = tenants_.at(seat.party.partner_of(job));
  const int welcome = partner.stage == Stage::running ? 1 : 0;
  return std::ranges::all_of(seat.gpus,
                             [&](std::size_t gpu) { return supply_.attempts_on(gpu) == welcome; });
}

/// Returns false if something other than GPUs is in the way.
bool Planner::launch(const Seat& seat, JobId job) {
  Tenant& tenant = tenants_.at(job);
  const Ticket& ticket = *tenant.ticket;
  if (!dispatch_planned(state_, ticket, supply_.booking_for(ticket, seat.gpus), now_)) {
    return false;
  }
  if (state_.live.contains(ticket.trial)) {
    tenant.stage = Stage::running;
    tenant.gpus = seat.gpus;
    tenant.is_held_up = false;
    candidates_.at(job).is_running = true;
    supply_.add_attempt(seat.gpus);
    ++own_attempts_;
  }
  return true;
}

}  // namespace sweepq::planning
