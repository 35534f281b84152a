#include "targets/ssh/ssh_hosts.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"
#include "runner/log_reader.h"
#include "targets/agent/launch_record.h"
#include "targets/ssh/agent_client.h"

namespace sweepq {
namespace {

using HostStanding = Health::Standing;

/// After it could not start a trial, as when its disk is full.
constexpr Duration rest_after_trouble = 10s;

/// Only the first node's log is shown, so it gets the end of the one that explains the outcome.
void quote_in_first_log(const Job& first, const Job& node) {
  const AttemptFolder folder = remote::home_folder_of(first);
  const Path log = remote::home_folder_of(node).log();
  folder.add_to_log(fmt::format("the end of node {}'s log, {}:", node.role.rank, log.native()));
  for (const std::string& line : last_lines(log, 20)) {
    try_append(folder.log(), line + '\n');
  }
}

}  // namespace

/// One host, and what its client has to say.
class SshHosts::Member final : public TargetListener {
 public:
  Member(SshHosts& hosts, const std::string& name)
      : host{.name = name},
        client(hosts.loop_, hosts.name_, *hosts.context_, *this,
               {.reached =
                    [this](const HostReading& latest) {
                      reading = latest;
                      is_being_refreshed = false;
                      hosts_.review();
                    },
                .cut_off = [this] { hosts_.cut_off(host.name); },
                .gathering = [this](const auto& gathering) { hosts_.gather(gathering); }}),
        hosts_(hosts) {}

  void refused(AttemptId attempt, const std::string& reason, Duration pause) override {
    hosts_.node_refused(*this, attempt, reason, pause);
  }

  void ended(AttemptId attempt, const Outcome& outcome) override {
    since_used.restart();
    hosts_.node_ended(host.name, attempt, outcome);
  }

  void vacated(AttemptId attempt) override { hosts_.listener_.vacated(attempt); }
  void notice(const std::string& text) override { hosts_.listener_.notice(text); }

  void became_quiet() override {
    hosts_.timer_.set(0ms);
    hosts_.listener_.became_quiet();
  }

  bool is_added() const { return !host.destination.empty(); }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes): it is a private part of SshHosts.
  SshHost host;
  remote::AgentClient client;
  std::optional<HostReading> reading;
  /// The listener has it.
  bool is_offered = false;
  bool has_new_rules = false;
  bool is_being_refreshed = false;
  /// The target no longer lists it, or it is being retired.
  bool is_unwanted = false;
  Task when_retired;
  Stopwatch since_used;
  std::optional<Stopwatch> since_trouble;
  std::string trouble;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  SshHosts& hosts_;
};

SshHosts::SshHosts(EventLoop& loop, std::string name, const StepContext& context,
                   TargetListener& listener)
    : loop_(loop), name_(std::move(name)), listener_(listener), timer_(loop, [this] { review(); }) {
  update(context);
}

SshHosts::~SshHosts() = default;

void SshHosts::add(const SshHost& host) {
  Member& added = member(host.name);
  added.host = host;
  added.is_unwanted = added.when_retired != nullptr;
  added.client.connect(host);
}

void SshHosts::remove(const std::string& host, Cause cause, const std::string& detail) {
  // Later, since the caller may be in the midst of that host's news.
  loop_.post([this, host, cause, detail] {
    if (const auto found = members_.find(host); found != members_.end()) {
      found->second->is_unwanted = true;
      update_offer(*found->second);
      for (const AttemptId attempt : found->second->client.list_attempts()) {
        found->second->client.give_up(attempt, cause, detail);
      }
      const auto removed = members_.extract(host);
      if (removed.mapped()->when_retired) {
        removed.mapped()->when_retired();
      }
      listener_.became_quiet();
    }
  });
}

void SshHosts::retire(const std::string& host, Task then) {
  Member& retiring = member(host);
  retiring.is_unwanted = true;
  retiring.when_retired = std::move(then);
  update_offer(retiring);
  timer_.set(0ms);
}

void SshHosts::refresh(const std::string& host) {
  const auto found = members_.find(host);
  if (found == members_.end() || std::exchange(found->second->is_being_refreshed, true)) {
    return;
  }
  found->second->client.measure(host, [this, &one = *found->second](const HostReading& latest) {
    one.is_being_refreshed = false;
    one.reading = latest;
    one.has_new_rules = true;
    update_offer(one);
  });
}

SshHostState SshHosts::state_of(const std::string& host) const {
  const auto found = members_.find(host);
  if (found == members_.end()) {
    return {};
  }
  const Member& one = *found->second;
  const int attempts = one.client.count_attempts();
  return {.is_connected = one.client.is_ready(),
          .problem = one.client.problem(),
          .is_set_aside = health_.standing_of(host) >= HostStanding::set_aside,
          .attempts = attempts,
          .idle_for = attempts > 0 ? 0ms : one.since_used.elapsed(),
          .reading = one.reading};
}

void SshHosts::update(const StepContext& context) {
  context_ = std::make_shared<const StepContext>(context);
  for (const auto& [name, one] : members_) {
    one->client.update(context);
    one->has_new_rules = true;
    one->is_unwanted = one->is_unwanted || !remote_rules_of(context)->hosts.empty();
  }
  for (const SshHost& host : listed_hosts(name_, *remote_rules_of(context))) {
    add(host);
  }
  timer_.set(0ms);
}

std::optional<Placement> SshHosts::adopt(const Job& job) {
  std::vector<Placement> placements;
  Job node = job;
  if (job.recorded_placement.host.starts_with(name_ + '/')) {
    node.placement = job.recorded_placement;
    remote::restore_launch_record(node, remote_rules_of(*job.context)->folder);
  }
  for (; node.role.rank < job.resources.nodes; ++node.role.rank) {
    if (const std::optional<remote::LaunchRecord> launch_record =
            remote::read_launch_record(node)) {
      placements.push_back(launch_record->placement);
      reach_if_unlisted(launch_record->placement.host);
    } else if (node.role.rank == 0) {
      return std::nullopt;
    } else {
      placements.emplace_back();
    }
  }
  node.placement = placements.front();
  node.peers.assign(placements.begin() + 1, placements.end());
  remote::Gang& gang = gangs_.insert_or_assign(job.attempt, remote::Gang(node)).first->second;
  for (const Job& sent : gang.nodes()) {
    if (!sent.placement.host.empty() && client_of(sent).adopt(sent)) {
      gang.note_launch(sent);
    }
  }
  if (gang.live_nodes().size() < placements.size()) {
    gang.note_broken_start();
    stop(job.attempt);
  }
  timer_.set_unless_pending(1s);
  return node.placement;
}

std::vector<Placement> SshHosts::peers_of(AttemptId attempt) const {
  std::vector<Placement> peers;
  if (const auto gang = gangs_.find(attempt); gang != gangs_.end()) {
    peers = gang->second.nodes().front().peers;
    std::erase_if(peers, [](const Placement& peer) { return peer.host.empty(); });
  }
  return peers;
}

void SshHosts::launch(const Job& job) {
  if (const auto [entry, is_new] = gangs_.try_emplace(job.attempt, job); is_new) {
    const Job& first = entry->second.nodes().front();
    entry->second.note_launch(first);
    client_of(first).launch(first);
    timer_.set_unless_pending(1s);
  }
}

void SshHosts::stop(AttemptId attempt) {
  if (const auto gang = gangs_.find(attempt); gang != gangs_.end()) {
    gang->second.note_stop();
    for (const Job& node : gang->second.live_nodes()) {
      client_of(node).stop(attempt);
    }
  }
}

void SshHosts::preempt(AttemptId attempt) {
  if (const auto gang = gangs_.find(attempt); gang != gangs_.end()) {
    for (const Job& node : gang->second.live_nodes()) {
      client_of(node).preempt(attempt);
    }
  }
}

void SshHosts::measure(const std::string& host, const std::function<void(HostReading)>& done) {
  if (const auto found = members_.find(host); found != members_.end()) {
    found->second->client.measure(host, done);
  }
}

void SshHosts::await_gpus(const std::string& host, const std::vector<std::string>& uuids) {
  if (const auto found = members_.find(host); found != members_.end()) {
    found->second->client.await_gpus(host, uuids);
  }
}

void SshHosts::put_off_fetch(AttemptId attempt) {
  for (const auto& [name, one] : members_) {
    one->client.put_off_fetch(attempt);
  }
}

std::string SshHosts::describe_transfer(AttemptId attempt) const {
  for (const auto& [name, one] : members_) {
    if (std::string text = one->client.describe_transfer(attempt); !text.empty()) {
      return text;
    }
  }
  return {};
}

std::string SshHosts::why_no_host() const {
  std::string reason;
  for (const auto& [name, one] : members_) {
    if (one->is_offered) {
      return {};
    }
    if (reason.empty() && !one->is_unwanted) {
      reason = one->client.is_ready() ? one->trouble : one->client.why_no_host();
    }
  }
  return reason;
}

void SshHosts::tidy_up() {
  if (listener_.has_trials_for(name_)) {
    return;
  }
  for (const auto& [name, one] : members_) {
    one->client.tidy_up();
  }
  if (gangs_.empty()) {
    health_ = {};  // The user may have fixed a host by the next run.
    timer_.set(0ms);
  }
}

bool SshHosts::is_busy() const {
  return std::ranges::any_of(members_, [](const auto& entry) {
    return entry.second->client.is_busy() || entry.second->when_retired;
  });
}

SshHosts::Member& SshHosts::member(const std::string& host) {
  std::unique_ptr<Member>& found = members_[host];
  if (!found) {
    found = std::make_unique<Member>(*this, host);
  }
  return *found;
}

/// The list that named it may have come with another experiment's `run`.
void SshHosts::reach_if_unlisted(const std::string& host) {
  if (!context_->step().traits.rental && !member(host).is_added()) {
    add({.name = host, .destination = host.substr(name_.size() + 1)});
    member(host).is_unwanted = true;
  }
}

remote::AgentClient& SshHosts::client_of(const Job& node) {
  return member(node.placement.host).client;
}

void SshHosts::gather(const remote::Gathering& gathering) {
  const auto found = gangs_.find(gathering.attempt);
  if (found == gangs_.end() || found->second.is_doomed()) {
    return;
  }
  remote::Gang& gang = found->second;
  gang.gather_at(gathering.address, gathering.port);
  for (const Job& node : std::span(gang.nodes()).subspan(1)) {
    gang.note_launch(node);
    client_of(node).launch(node);
  }
}

/// The word of where to gather is not repeated.
void SshHosts::cut_off(const std::string& host) {
  for (auto& [attempt, gang] : gangs_) {
    if (gang.is_waiting_to_gather() && gang.nodes().front().placement.host == host) {
      gang.note_broken_start();
      stop(attempt);
    }
  }
  review();
}

void SshHosts::node_refused(Member& member, AttemptId attempt, const std::string& reason,
                            Duration pause) {
  if (pause > 0ms) {
    member.since_trouble.emplace();
    member.trouble = fmt::format("{} cannot start trials: {}", member.host.name, reason);
    listener_.notice(member.trouble);
    update_offer(member);
    timer_.set_unless_pending(1s);
  }
  if (gangs_.at(attempt).has_several_started()) {
    node_ended(
        member.host.name, attempt,
        {.cause = Cause::loss, .started = wall_time(), .ended = wall_time(), .detail = reason});
  } else {
    gangs_.erase(attempt);
    listener_.refused(attempt, reason, 0ms);
  }
}

void SshHosts::node_ended(const std::string& host, AttemptId attempt, const Outcome& outcome) {
  remote::Gang& gang = gangs_.at(attempt);
  gang.note_end(host, outcome);
  if (!gang.is_over()) {
    if (gang.is_doomed()) {
      stop(attempt);
    }
    return;
  }
  Outcome whole = gang.outcome();
  const Job decider = gang.deciding_node();
  if (decider.role.rank > 0) {
    quote_in_first_log(gang.nodes().front(), decider);
  }
  gangs_.erase(attempt);
  if (whole.cause == Cause::exit && whole.exit_code == 0) {
    health_.note_success({&decider.placement.host, 1}, attempt.trial);
  } else if (whole.cause == Cause::exit) {
    health_.note_failure({&decider.placement.host, 1}, attempt.trial, whole.ended - whole.started);
  }
  // Before the listener hears of the end, which may be the experiment's last.
  std::vector<TrialId> pardons = review_health();
  if (std::erase(pardons, attempt.trial) > 0) {
    whole.cause = Cause::loss;
    whole.detail = "everything fails on " + decider.placement.host;
  }
  if (!pardons.empty()) {
    listener_.host_was_at_fault(pardons);
  }
  listener_.ended(attempt, whole);
}

void SshHosts::review() {
  if (const std::vector<TrialId> pardons = review_health(); !pardons.empty()) {
    listener_.host_was_at_fault(pardons);
  }
  bool has_more_to_review = !gangs_.empty();
  for (const auto& [name, one] : members_) {
    give_up_if_lost(*one);
    if (one->when_retired && one->client.count_attempts() == 0) {
      one->client.tidy_up();
      if (!one->client.is_busy()) {
        remove(name, Cause::loss, "its host was retired");
      }
    }
    has_more_to_review = has_more_to_review || one->since_trouble || one->when_retired;
  }
  if (has_more_to_review) {
    timer_.set_unless_pending(1s);
  }
}

std::vector<TrialId> SshHosts::review_health() {
  std::vector<Health::Witness> witnesses;
  for (const auto& [name, one] : members_) {
    if (one->client.is_ready() && !one->is_unwanted) {
      witnesses.push_back({name, one->client.count_attempts() > 0, one->client.longest_stay()});
    }
  }
  std::vector<TrialId> pardons = health_.review(witnesses);
  for (const auto& [name, one] : members_) {
    if (health_.standing_of(name) >= HostStanding::set_aside) {
      one->trouble = name + " is set aside: every trial fails there, and they run elsewhere";
      listener_.notice(one->trouble);
    }
    update_offer(*one);
  }
  return pardons;
}

/// While no other host can be reached either, it may be our own network that is down, as on a
/// laptop. Then only the trials that have another target to go to are moved.
void SshHosts::give_up_if_lost(Member& member) {
  const Duration limit = remote_rules_of(*context_)->lost_after;
  if (member.client.is_ready() || member.client.steady_for() < limit) {
    return;
  }
  const auto has_been_there = [&](const auto& other) {
    return other.second->client.is_ready() && other.second->client.steady_for() >= limit;
  };
  std::vector<AttemptId> movable = member.client.list_attempts();
  if (member.is_added() && std::ranges::none_of(members_, has_been_there)) {
    std::erase_if(movable, [this](AttemptId attempt) {
      return !gangs_.at(attempt).nodes().front().context->step().has_other_targets;
    });
  }
  if (movable.empty()) {
    return;
  }
  const std::string detail =
      fmt::format("{} has been out of reach for {}", member.host.name, format_duration(limit));
  listener_.notice(detail + ", so its trials are moved");
  for (const AttemptId attempt : movable) {
    member.client.give_up(attempt, Cause::loss, detail);
  }
}

void SshHosts::update_offer(Member& member) {
  if (member.since_trouble && member.since_trouble->elapsed() > rest_after_trouble) {
    member.since_trouble.reset();
  }
  const SshHost& host = member.host;
  const bool is_usable = member.client.is_ready() && !member.is_unwanted && !member.since_trouble &&
                         health_.standing_of(host.name) == HostStanding::good;
  const bool was_offered = std::exchange(member.is_offered, is_usable);
  if (is_usable && (std::exchange(member.has_new_rules, false) || !was_offered)) {
    listener_.host_joined({host.name, name_, member.reading.value(), host.ends_at, host.lifetime,
                           remote_rules_of(*context_)->limits, host.is_shared,
                           host.dollars_per_hour});
  } else if (!is_usable && was_offered) {
    listener_.host_left(host.name);
  }
}

}  // namespace sweepq
