#include "targets/slurm/pack_target.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "runner/folder.h"
#include "targets/slurm/allocation_plan.h"
#include "targets/slurm/endings.h"
#include "targets/slurm/options.h"
#include "targets/slurm/published.h"

namespace sweepq {
namespace {

constexpr Duration pause_after_refusal = 10s;

/// Trials come back one by one, and the next allocation should have room for them all.
constexpr Duration pause_after_draining = 500ms;

/// Why an allocation that was made for such a trial is of no use to it.
std::optional<std::string> find_misfit(const Resources& trial, const HostReading& granted) {
  const auto is_too_small = [&](const Gpu& gpu) {
    return gpu.memory_mib && *gpu.memory_mib < trial.gpu_memory_mib;
  };
  if (granted.gpus.empty() || !std::ranges::all_of(granted.gpus, is_too_small)) {
    return std::nullopt;
  }
  return fmt::format(
      "`gpu_memory` is {}, but Slurm granted GPUs of {}; name larger ones in `gpu_types`",
      format_size(trial.gpu_memory_mib << 20), format_size(*granted.gpus.front().memory_mib << 20));
}

std::vector<remote::AgentReply> receive_replies(remote::Mailbox& mailbox) {
  std::vector<remote::AgentReply> replies;
  for (const std::string& line : mailbox.receive()) {
    if (std::optional<remote::AgentReply> reply = remote::decode_agent_reply(line)) {
      replies.push_back(std::move(*reply));
    }
  }
  return replies;
}

std::optional<AttemptId> attempt_answered_by(const remote::AgentReply& reply) {
  if (const auto* ended = std::get_if<remote::Ended>(&reply)) {
    return ended->attempt;
  }
  const auto* refused = std::get_if<remote::Refused>(&reply);
  return refused != nullptr ? std::optional(refused->attempt) : std::nullopt;
}

}  // namespace

PackTarget::PackTarget(EventLoop& loop, std::string name, const StepContext& context,
                       TargetListener& listener)
    : loop_(loop),
      name_(std::move(name)),
      workspace_(context.workspace),
      listener_(listener),
      rules_(slurm_rules_of(context).pack.value()),
      cluster_(loop, workspace_, SlurmAccess(context.variables, slurm_rules_of(context)), *this),
      endings_(loop, workspace_, std::bind_front(&TargetListener::ended, &listener)),
      timer_(loop, [this] { tick(); }) {
  for (const auto& [folder, record] : BatchFolder::inherited_by(name_, workspace_)) {
    inherit(folder, record);
  }
  timer_.set(0ms);
}

/// Reads the whole conversation, to find the launch requests that have had no reply.
void PackTarget::inherit(const BatchFolder& folder, const BatchRecord& record) {
  Allocation& allocation = allocations_.emplace(folder.token(), Allocation{folder}).first->second;
  std::map<AttemptId, int> unanswered;
  for (const remote::AgentReply& reply : receive_replies(allocation.mailbox)) {
    if (const std::optional<AttemptId> attempt = attempt_answered_by(reply)) {
      --unanswered[*attempt];
    } else if (const auto* hello = std::get_if<remote::Joined>(&reply)) {
      allocation.hello = *hello;
    } else if (std::holds_alternative<remote::Left>(reply)) {
      allocation.is_closed = true;
    }
  }
  for (const std::string& line : allocation.mailbox.posted()) {
    const auto launch = remote::decode_launch_request(line);
    if (launch && ++unanswered[launch->attempt] > 0) {
      allocation.attempts[launch->attempt] = launch->placement;
    }
  }
  cluster_.follow(folder, record, {0});
}

void PackTarget::launch(const Job& job) {
  Allocation& allocation = allocations_.at(job.placement.host);
  allocation.attempts[job.attempt] = job.placement;
  allocation.unsent.push_back(job);
  demand_.reset();
  timer_.set(0ms);
}

std::optional<Placement> PackTarget::adopt(const Job& job) {
  if (const Allocation* allocation = allocation_of(job.attempt)) {
    return allocation->attempts.at(job.attempt);
  }
  return endings_.adopt(job.attempt);
}

void PackTarget::ask_to_end(const remote::StopRequest& request) {
  if (Allocation* allocation = allocation_of(request.attempt)) {
    allocation->mailbox.queue(remote::encode(request));
    timer_.set(0ms);
  }
}

void PackTarget::measure(const std::string& host, const std::function<void(HostReading)>& done) {
  if (const auto found = allocations_.find(host); found != allocations_.end()) {
    found->second.mailbox.queue(remote::encode(remote::Measure{}));
    found->second.on_measured = done;
    timer_.set(0ms);
  }
}

void PackTarget::want_hosts(const Job& job, int trials) {
  rules_ = slurm_rules_of(*job.context).pack.value();
  if (denial_ && denial_->first.job.context == job.context &&
      denial_->first.job.resources == job.resources && denial_->first.age.elapsed() < 1min) {
    loop_.post([this, trial = job.attempt.trial, reason = denial_->second] {
      listener_.host_denied(name_, trial, reason);
    });
    return;
  }
  // Of several kinds of trial, one for which nothing has been asked goes first.
  if (!demand_ || slots_coming(demand_->job.resources) > 0 ||
      demand_->job.resources == job.resources) {
    demand_ = {job, trials};
  }
  timer_.set_unless_pending(0ms);
}

std::string PackTarget::why_no_host() const {
  if (!cluster_.problem().empty()) {
    return "Slurm cannot be reached: " + cluster_.problem();
  }
  for (const auto& [token, allocation] : allocations_) {
    if (!allocation.hello && !allocation.is_closed) {
      return allocation.row.id.empty()
                 ? "an allocation is being asked for"
                 : "it needs an allocation, and " + allocation.row.describe_wait();
    }
  }
  if (!demand_ || !allocations_.empty()) {
    return {};
  }
  return since_refusal_ ? "Slurm takes no more jobs for now" : "an allocation is being asked for";
}

void PackTarget::tidy_up() {
  if (!listener_.has_trials_for(name_)) {
    demand_.reset();
    for (auto& [token, allocation] : allocations_) {
      if (allocation.attempts.empty()) {
        release(allocation);
      }
    }
  }
}

bool PackTarget::is_busy() const {
  return cluster_.problem().empty() && std::ranges::any_of(allocations_, [](const auto& entry) {
           return entry.second.is_released;
         });
}

void PackTarget::job_seen(const Slot& slot, const JobRow& row) {
  Allocation& allocation = allocations_.at(slot.batch);
  allocation.row = row;
  // A requeued agent would read its old launch requests again.
  if (row.requeues > 0) {
    release(allocation);
  }
}

void PackTarget::job_gone(const Slot& slot, const JobRow& row) {
  Allocation& allocation = allocations_.at(slot.batch);
  read_mailbox(allocation);
  close(allocation);
  if (!allocation.hello && row.state == "FAILED" && allocation.demand) {
    const Outcome outcome = outcome_of_supervised(AttemptFolder(allocation.folder.path()), row,
                                                  false, allocation.folder.output());
    denial_.emplace(Demand{allocation.demand->job}, outcome.detail);
  }
  const auto gone = allocations_.extract(slot.batch);
  for (const auto& [attempt, placement] : gone.mapped().attempts) {
    end_unanswered(attempt, row);
  }
  cluster_.release(slot);
  unpublish_if_unused(workspace_);
  listener_.host_left(slot.batch);  // Again, so that what is still wanted is asked for again.
}

/// What Slurm says of the whole allocation is no verdict on a trial in it.
void PackTarget::end_unanswered(AttemptId attempt, const JobRow& row) {
  const AttemptFolder folder(workspace_.attempt_dir(attempt));
  if (std::ranges::count(list_folder(folder.path()), folder.claim_file().filename().native()) ==
      0) {
    listener_.refused(attempt, "its allocation ended first", 0ms);
    return;
  }
  const auto judge = [folder, workspace = workspace_,
                      id = row.id](Duration waited) -> std::optional<Outcome> {
    if (std::optional<Outcome> recorded = folder.read_exit();
        recorded || may_yet_appear(workspace, waited)) {
      return recorded;
    }
    return Outcome{.cause = Cause::loss,
                   .started = folder.read_claim().value_or(Claim{.taken = wall_time()}).taken,
                   .ended = wall_time() - waited,
                   .detail = "its allocation, Slurm job " + id + ", ended"};
  };
  endings_.watch(attempt, judge);
}

void PackTarget::batch_not_submitted(const std::string& batch, const SubmitAnswer& answer) {
  const auto forgotten = allocations_.extract(batch);
  const std::optional<Demand>& demand = forgotten.mapped().demand;
  if (answer.kind == SubmitAnswer::Kind::rejected && demand && demand->trials > 1) {
    most_slots_ = demand->trials / 2;
  } else if (answer.kind == SubmitAnswer::Kind::rejected && demand) {
    most_slots_ = INT32_MAX;
    denial_.emplace(Demand{demand->job}, answer.text);
  } else if (answer.kind == SubmitAnswer::Kind::at_limit) {
    since_refusal_.emplace();
    notice("Slurm takes no more jobs for now: " + answer.text);
  }
  demand_.reset();
  listener_.host_left(batch);
}

void PackTarget::cluster_changed() {
  timer_.set(0ms);
  listener_.became_quiet();
}

int PackTarget::slots_coming(const Resources& trial) const {
  int slots = 0;
  for (const auto& [token, allocation] : allocations_) {
    const bool suits = !allocation.demand || allocation.demand->job.resources == trial;
    if (!allocation.hello && !allocation.is_closed && suits) {
      slots += allocation.demand ? allocation.demand->trials : 1;
    }
  }
  return slots;
}

void PackTarget::allocate() {
  const auto open = std::ranges::count_if(
      allocations_, [](const auto& entry) { return !entry.second.is_released; });
  if (!demand_ || open >= rules_.allocations || !cluster_.can_submit() ||
      (since_refusal_ && since_refusal_->elapsed() < pause_after_refusal) ||
      (since_draining_ && since_draining_->elapsed() < pause_after_draining)) {
    return;
  }
  const Job job = demand_->job;
  const SlurmRules& rules = slurm_rules_of(*job.context);
  const int unserved = demand_->trials - slots_coming(job.resources);
  cluster_.set_access(SlurmAccess(job.context->variables, rules));
  const std::optional<ClusterFacts> facts = cluster_.facts();
  if (unserved <= 0 || open >= rules.max_queued || !facts) {
    return;
  }
  const AllocationPlan plan = plan_allocation(job, std::min(unserved, most_slots_), *facts);
  const BatchFolder folder = BatchFolder::fresh(workspace_);
  const Duration time = plan.resources.time.value();
  const BatchRecord record{
      .target = name_,
      .made = wall_time(),
      .script = folder.script(),
      .time_limit = time - warning_margin(time, job.context->step().limits.grace),
      .longest_idle = rules_.idle + 30s,  // In case no controller releases it.
      .gpu_type = choose_gpu_type(rules, plan.resources, *facts).value_or(""),
      .clusters = cluster_.access().clusters,
      .work = job.context->token};
  std::vector<std::string> options = sbatch_options(rules, plan.resources, *facts);
  options.insert(options.end(), {"--nodes=1", "--ntasks=1", "--no-requeue"});
  allocations_.try_emplace(folder.token(),
                           Allocation{.folder = folder, .demand = Demand{job, plan.slots}});
  cluster_.submit(folder, record, [context = job.context, options](const BatchFolder& batch) {
    publish_context(*context);
    // Both are there from the start, or a host would remember for a while that they were not.
    try_append(batch.requests(), "");
    try_append(batch.replies(), "");
    return prepare_own_script("slurm-agent", *context, options, batch);
  });
}

void PackTarget::tick() {
  // The next trial is launched a moment after the last has ended.
  const Duration idle = std::max<Duration>(rules_.idle, 1s);
  for (auto& [token, allocation] : allocations_) {
    // Not before its files have been made, in the background.
    if (!allocation.demand || !allocation.row.id.empty()) {
      read_mailbox(allocation);
    }
    send_requests(allocation);
    if (allocation.is_closed && !allocation.attempts.empty()) {
      since_draining_.emplace();
    }
    // One that has yet to start is idle only if nothing waits for it.
    if (!allocation.attempts.empty() || (!allocation.hello && listener_.has_trials_for(name_))) {
      allocation.since_used.restart();
    } else if (allocation.is_closed || allocation.since_used.elapsed() > idle) {
      release(allocation);
    }
  }
  allocate();
  if (!allocations_.empty() || demand_) {
    const bool awaits_start =
        std::ranges::any_of(allocations_, [](const auto& entry) { return !entry.second.hello; });
    timer_.set_unless_pending(std::min<Duration>(remote::mailbox_period(since_message_.elapsed()),
                                                 awaits_start ? 100ms : 1s));
  }
}

void PackTarget::send_requests(Allocation& allocation) {
  const std::vector<Job> jobs = std::exchange(allocation.unsent, {});
  try {
    std::string lines;
    for (const Job& job : jobs) {
      publish_context(*job.context);
      make_folder_and_parent(workspace_.attempt_dir(job.attempt));
      lines += remote::encode(remote::launch_request_of(job)) + '\n';
    }
    if (allocation.mailbox.post(lines)) {
      since_message_.restart();
    }
  } catch (const SystemError& error) {
    for (const Job& job : jobs) {
      allocation.attempts.erase(job.attempt);
      listener_.refused(job.attempt, error.what(), 1s);
    }
  }
}

void PackTarget::read_mailbox(Allocation& allocation) {
  for (const remote::AgentReply& reply : receive_replies(allocation.mailbox)) {
    since_message_.restart();
    allocation.since_used.restart();
    take_reply(allocation, reply);
  }
  if (const auto& hello = allocation.hello;
      hello && !allocation.is_closed && !std::exchange(allocation.has_joined, true)) {
    demand_.reset();  // A listener that is still there says again what it lacks.
    listener_.host_joined(
        {allocation.folder.token(), name_, hello->reading, hello->ends_at, hello->lifetime});
  }
}

void PackTarget::take_reply(Allocation& allocation, const remote::AgentReply& reply) {
  const std::optional<AttemptId> attempt = attempt_answered_by(reply);
  if (attempt && allocation.attempts.erase(*attempt) == 0) {
    return;
  }
  if (const auto* ended = std::get_if<remote::Ended>(&reply)) {
    endings_.watch(ended->attempt, ended->outcome);
    if (endings_.is_watching(ended->attempt)) {
      listener_.vacated(ended->attempt);
    }
  } else if (const auto* refused = std::get_if<remote::Refused>(&reply)) {
    listener_.refused(refused->attempt, refused->reason, 1s);
  } else if (const auto* hello = std::get_if<remote::Joined>(&reply)) {
    allocation.hello = *hello;
    release_if_unfit(allocation);
  } else if (std::holds_alternative<remote::Left>(reply)) {
    close(allocation);
  } else if (const auto* measured = std::get_if<remote::Measured>(&reply);
             measured != nullptr && allocation.on_measured) {
    std::exchange(allocation.on_measured, nullptr)(measured->reading);
  }
}

void PackTarget::release_if_unfit(Allocation& allocation) {
  if (!allocation.demand) {
    return;
  }
  const Job& job = allocation.demand->job;
  if (const auto misfit = find_misfit(job.resources, allocation.hello.value().reading)) {
    denial_.emplace(Demand{job}, *misfit);
    demand_.reset();
    release(allocation);
  }
}

void PackTarget::close(Allocation& allocation) {
  if (!std::exchange(allocation.is_closed, true)) {
    since_draining_.emplace();
    listener_.host_left(allocation.folder.token());
  }
}

void PackTarget::release(Allocation& allocation) {
  if (!std::exchange(allocation.is_released, true)) {
    close(allocation);
    cluster_.cancel({allocation.folder.token(), 0});
  }
}

PackTarget::Allocation* PackTarget::allocation_of(AttemptId attempt) {
  const auto found = std::ranges::find_if(
      allocations_, [&](const auto& entry) { return entry.second.attempts.contains(attempt); });
  return found == allocations_.end() ? nullptr : &found->second;
}

}  // namespace sweepq
