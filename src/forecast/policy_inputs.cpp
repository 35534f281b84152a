#include "forecast/policy_inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/overloaded.h"
#include "catalog/ticket_kind.h"
#include "engine/gpu_assignment.h"
#include "engine/planner_inputs.h"
#include "forecast/memory_sizes.h"
#include "forecast/teams.h"
#include "runner/gpu_claims.h"

namespace sweepq {
namespace {

/// A preempted trial that is not back by then was stopped on its way.
constexpr Duration longest_way_through_the_store = 5s;

bool is_news(const TrialProfiled& facts, const TrialProfiled& told) {
  const Duration cost = facts.restart_cost.value_or(0ms);
  const Duration old_cost = told.restart_cost.value_or(0ms);
  return facts.profile != told.profile || facts.weight != told.weight ||
         std::chrono::abs(cost - old_cost) > old_cost / 4;
}

}  // namespace

PolicyInputs::PolicyInputs(EventLoop& loop, const Engine& engine, EventSink& events,
                           const policy::SpeedEstimates& estimates,
                           std::function<void(const std::string&)> notice)
    : loop_(loop),
      engine_(engine),
      events_(events),
      estimates_(estimates),
      notice_(std::move(notice)),
      timer_(loop, [this] { tick(); }) {}

void PolicyInputs::set_rules(const std::optional<PolicyRules>& rules) {
  if (rules == rules_) {
    return;
  }
  policy_ = rules ? policy::policy_named(rules->name, rules->where) : policy::Policy{};
  rules_ = rules;
  trials_.clear();
  columns_.clear();
  tell(PolicyCleared{});
  is_stale_ = have_hosts_changed_ = true;
}

Duration PolicyInputs::period() const {
  return rules_ ? std::clamp<Duration>(rules_->round / 40, 50ms, 1s) : 1s;
}

void PolicyInputs::note(const Event& event) {
  const auto hosts_changed = [this] { have_hosts_changed_ = true; };
  std::visit(Overloaded{
                 [&](const HostSet&) { hosts_changed(); },
                 [&](const HostMeasured&) { hosts_changed(); },
                 [this](const TicketsFetched&) { is_stale_ = true; },
                 [this](const ExperimentSet& set) {
                   const ExperimentState& known = engine_.state().experiments.at(set.experiment);
                   if (!arrivals_.contains(set.experiment) ||
                       (known.live_attempts == 0 && known.backlog.is_empty())) {
                     arrivals_[set.experiment] = wall_time();
                   }
                   is_stale_ = true;
                 },
                 [](const auto& /*other*/) {},
             },
             event);
}

void PolicyInputs::note_price(const std::string& host, double dollars_per_hour) {
  host_prices_[host] = dollars_per_hour;
}

void PolicyInputs::reported(AttemptId attempt, const AttemptReports& reports) {
  const auto found = trials_.find(attempt.trial);
  if (!reports.progress || found == trials_.end() || !found->second.told) {
    return;
  }
  const double progress = reports.progress->done;
  TrackedTrial& tracked = found->second;
  if (!tracked.first_report && tracked.ticket->history.attempts > 0 && progress < tracked.done) {
    notice_("trials of '" + step_on_target_of(*tracked.ticket).context->experiment.name +
            "' lose steps when they resume; have them save on `signal`, and load that checkpoint");
  }
  tracked.done = progress;
  tracked.first_report = tracked.first_report.value_or(progress);
  tracked.last_heard = wall_time();
  tracked.unheard_steps = 0;
  tell(TrialProgressed{attempt.trial, remaining_steps(tracked, tracked.told->profile),
                       has_settled(tracked)});
}

/// It has got further than its last attempt, and a move would not leave its speed here unknown.
bool PolicyInputs::has_settled(const TrackedTrial& trial) const {
  const planning::GpuAssignment* assignment = engine_.assignment_of(trial.ticket->trial);
  if (assignment == nullptr) {
    return false;
  }
  const auto rate = estimates_.rate(trial.kind, columns_[assignment->type].device());
  const bool has_moved = trial.done != trial.first_report;
  return rate && rate->is_measured
             ? has_moved || (trial.ticket->progress > 0 && trial.done > trial.ticket->progress)
             : has_moved && wall_time() - assignment->since > 10 * period();
}

void PolicyInputs::ended(const RecordVerdict& verdict) {
  const auto found = trials_.find(verdict.ticket->trial);
  if (found == trials_.end()) {
    return;
  }
  if (found->second.is_leaving && is_pending(verdict.verdict.state) &&
      verdict.verdict.delay == 0ms) {
    found->second.away_since = wall_time();
  } else {
    release(found->first);
  }
}

void PolicyInputs::release(TrialId trial) {
  if (trials_.erase(trial) > 0) {
    tell(TrialReleased{trial});
  }
}

void PolicyInputs::review() {
  if (std::exchange(have_hosts_changed_, false)) {
    look_at_hosts();
  }
  if (!std::exchange(is_stale_, false)) {
    return;
  }
  for (const TicketsRevised& revised : size_gpu_memory(engine_.state(), estimates_)) {
    tell(revised);
  }
  if (!rules_ || columns_.empty()) {
    return;
  }
  for (const auto& [trial, attempt] : engine_.state().live) {
    if (!trials_.contains(trial)) {
      take_in(on_each_target(attempt.ticket).front());
    }
  }
  for (const auto& [id, experiment] : engine_.state().experiments) {
    for (const Waiter& waiter : experiment.backlog.waiters()) {
      take_in(waiter.ticket);
    }
  }
  profile_trials();
  if (!trials_.empty()) {
    timer_.set_unless_pending(5 * period());
  }
}

void PolicyInputs::look_at_hosts() {
  const std::size_t known = columns_.size();
  for (const auto& [name, host] : engine_.state().capacity.hosts()) {
    if (host.description().target.empty()) {
      continue;  // It has left, or is not known yet.
    }
    std::vector<Gpu> gpus;
    std::ranges::transform(host.devices(), std::back_inserter(gpus), &Device::gpu);
    add_columns(columns_, host.description().target, gpus, host_prices_[name]);
  }
  is_stale_ = is_stale_ || columns_.size() > known;
  if (!rules_ || columns_.empty()) {
    return;
  }
  if (columns_.size() > known) {
    set_policy();
  }
  const PricesSet prices = prices_of(columns_);
  if (std::exchange(prices_told_, prices.dollars_per_hour) != prices.dollars_per_hour) {
    tell(prices);
  }
}

void PolicyInputs::set_policy() {
  tell(settings_for(policy_, columns_, rules_->round, entities_of(rules_->teams)));
  prices_told_.clear();
  speeds_told_ = {};
  for (auto& [id, trial] : trials_) {
    trial.told.reset();
  }
}

bool PolicyInputs::governs(const Ticket& ticket) const {
  const auto has_hosts = [this](const Destination& there) {
    return !engine_.state().capacity.is_queue(there.constraints->target);
  };
  return is_for_policy(ticket.resources, policy_) && ticket.constraints->least_free_of_gpu == 0 &&
         (has_hosts({ticket.constraints}) || std::ranges::any_of(ticket.targets, has_hosts));
}

void PolicyInputs::take_in(const SharedTicket& ticket) {
  const auto known = trials_.find(ticket->trial);
  if (known != trials_.end() && !known->second.away_since) {
    return;
  }
  const Step& step = step_on_target_of(*ticket).context->step();
  std::optional<TrialProfiled> told;
  if (known != trials_.end() && asks_the_same(*known->second.ticket, *ticket)) {
    told = known->second.told;
  } else {
    release(ticket->trial);
  }
  if (governs(*ticket)) {
    trials_[ticket->trial] = {.ticket = ticket,
                              .kind = kind_of(*ticket),
                              .total = total_steps(step, decode_params(ticket->params)),
                              .done = goes_on(step) ? ticket->progress : 0,
                              .told = told};
  }
}

/// Tells the planner only of what has changed by enough to matter, since that starts a new round.
void PolicyInputs::profile_trials() {
  std::vector<TrackedTrial*> trials;
  for (auto& [id, trial] : trials_) {
    trials.push_back(&trial);
  }
  std::ranges::sort(trials, {}, [](const TrackedTrial* trial) {
    return std::pair(trial->ticket->experiment, trial->ticket->position);
  });
  Profiles profiles(estimates_, columns_, rules_->round);
  std::vector<policy::Profile> numbers;
  for (const TrackedTrial* trial : trials) {
    numbers.push_back(profiles.profile_of(trial->ticket, trial->kind));
  }
  if (SpeedsSet speeds = profiles.speeds(policy_.packs()); !are_alike(speeds, speeds_told_)) {
    speeds_told_ = std::move(speeds);
    tell(speeds_told_);
  }
  for (std::size_t place = 0; place < trials.size(); ++place) {
    TrackedTrial& trial = *trials[place];
    const TrialProfiled facts = facts_of(trial, numbers[place]);
    if (!trial.told || is_news(facts, *trial.told)) {
      trial.told = facts;
      tell(facts);
    } else if (!engine_.state().live.contains(facts.trial)) {
      tell(TrialProgressed{facts.trial, facts.remaining_steps});
    }
  }
}

TrialProfiled PolicyInputs::facts_of(const TrackedTrial& trial, policy::Profile profile) const {
  const Ticket& ticket = *trial.ticket;
  const Scheduling& scheduling = step_on_target_of(ticket).context->step().scheduling;
  const auto arrival = arrivals_.find(ticket.experiment);
  const double priority = engine_.state().experiments.at(ticket.experiment).settings.priority;
  TrialProfiled facts{.trial = ticket.trial,
                      .profile = profile,
                      .remaining_steps = remaining_steps(trial, profile),
                      .weight = priority,
                      .precedence = priority,
                      .arrived = arrival == arrivals_.end() ? wall_time() : arrival->second,
                      .deadline = scheduling.deadline,
                      .experiment = ticket.experiment,
                      .team = number_of_team(scheduling.team, rules_->teams)};
  if (scheduling.preemptible) {
    const double seconds =
        estimates_.restart_seconds(trial.kind).value_or(to_seconds(rules_->round) / 20);
    facts.restart_cost = Duration(std::llround(1000 * seconds));
  }
  return facts;
}

double PolicyInputs::remaining_steps(const TrackedTrial& trial, policy::Profile profile) const {
  const std::optional<double> total = trial.total ? trial.total : estimates_.steps(trial.kind);
  const double best_rate = std::ranges::max(speeds_told_.speeds.alone(profile));
  if (trial.total) {
    // One that is past its total, or has gone quiet, may well stay so for a good while yet.
    return std::max(
        {std::abs(*trial.total - trial.done), trial.unheard_steps / 2, best_rate / 1000});
  }
  // One whose end is not known, or has passed, may well go on for as long again.
  return total > trial.done ? *total - trial.done
                            : std::max(trial.done, best_rate * to_seconds(rules_->round));
}

/// Does what no event calls for.
void PolicyInputs::tick() {
  const TimePoint now = wall_time();
  std::vector<TrialId> lost;
  for (auto& [id, trial] : trials_) {
    if (trial.away_since && has_passed(longest_way_through_the_store, *trial.away_since, now)) {
      lost.push_back(id);
    } else {
      go_by_the_clock(trial, now);
    }
  }
  for (const TrialId trial : lost) {
    release(trial);
  }
  if (!trials_.empty()) {
    timer_.set(5 * period());
  }
  events_.decide_soon();
}

void PolicyInputs::go_by_the_clock(TrackedTrial& trial, TimePoint now) {
  const Ticket& ticket = *trial.ticket;
  const auto live = engine_.state().live.find(ticket.trial);
  const planning::GpuAssignment* assignment =
      live == engine_.state().live.end() ? nullptr : engine_.assignment_of(ticket.trial);
  if (assignment == nullptr || !trial.told) {
    return;
  }
  const Duration silence = now - trial.last_heard.value_or(live->second.told);
  trial.unheard_steps =
      to_seconds(silence) * speeds_told_.speeds.alone(trial.told->profile)[assignment->type];
  // With no progress to go by, its first lease is a whole round.
  const bool never_reports = !step_on_target_of(ticket).context->step().progress &&
                             !trial.last_heard && ticket.progress == 0;
  if (never_reports) {
    trial.done = std::min(trial.unheard_steps, 0.5);
  }
  tell(TrialProgressed{ticket.trial, remaining_steps(trial, trial.told->profile),
                       never_reports && silence >= rules_->round});
}

void PolicyInputs::act(const Solve& solve) {
  const auto work = [solve, policy = policy_] {
    std::pair<Solved, std::string> answer{{.serial = solve.serial, .memory = solve.memory}, ""};
    try {
      answer.first.allocation = allocate(policy, *solve.problem, answer.first.memory);
    } catch (const Error& error) {
      answer.first.allocation =
          allocate({.family = policy::Family::isolated}, *solve.problem, answer.first.memory);
      answer.second = error.what();
    }
    return answer;
  };
  loop_.in_background(work, [this](const std::pair<Solved, std::string>& answer) {
    if (!answer.second.empty()) {
      notice_("the policy found no allocation, so trials get equal shares: " + answer.second);
    } else if (answer.first.allocation.has_dropped_deadlines) {
      notice_("not every deadline can be met, so the policy sets them all aside for now");
    }
    tell(answer.first);
  });
}

void PolicyInputs::act(const Preempt& preempt) {
  if (const auto found = trials_.find(preempt.ticket->trial);
      found != trials_.end() && !std::exchange(found->second.is_leaving, true)) {
    ++counts_.preemptions;
  }
}

void PolicyInputs::act(const ExtendLease& lease) {
  counts_.extensions +=
      step_on_target_of(*lease.ticket).context->step().scheduling.preemptible ? 1 : 0;
}

Placement PolicyInputs::placement_for(const Launch& launch) const {
  Placement placement = launch.placement;
  if (policy_.packs() && trials_.contains(launch.ticket->trial)) {
    for (GpuGrant& gpu : placement.gpus) {
      gpu.share = joint_share;
    }
  }
  return placement;
}

void PolicyInputs::undo_joint_shares(Placement& placement) {
  for (GpuGrant& gpu : placement.gpus) {
    gpu.share = gpu.share == joint_share ? whole_gpu : gpu.share;
  }
}

std::optional<PolicyView> PolicyInputs::view() const {
  if (!rules_) {
    return std::nullopt;
  }
  PolicyView view = counts_;
  view.name = rules_->name;
  view.round = rules_->round;
  return view;
}

}  // namespace sweepq
