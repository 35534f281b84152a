#include "targets/slurm/queue_target.h"

#include <algorithm>
#include <csignal>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "runner/folder.h"
#include "runner/isolation/trial_files.h"
#include "runner/output_sizes.h"
#include "targets/agent/messages.h"
#include "targets/slurm/endings.h"
#include "targets/slurm/options.h"
#include "targets/slurm/published.h"
#include "targets/slurm/script.h"

namespace sweepq {
namespace {

/// Launches come in bursts, and each burst should make one array.
constexpr Duration gathering_time = 50ms;

/// While we have jobs pending anyway, there is no hurry to add a few more.
constexpr Duration topping_up_time = 15s;

const SlurmRules& rules_of(const Job& job) {
  return slurm_rules_of(*job.context);
}

bool share_an_array(const Job& one, const Job& other) {
  Resources resources = other.resources;
  resources.pools = one.resources.pools;  // Slurm does not hear of those.
  return one.context == other.context && one.resources == resources;
}

}  // namespace

QueueTarget::QueueTarget(EventLoop& loop, std::string name, const StepContext& context,
                         TargetListener& listener)
    : loop_(loop),
      name_(std::move(name)),
      workspace_(context.workspace),
      listener_(listener),
      cluster_(loop, workspace_, SlurmAccess(context.variables, slurm_rules_of(context)), *this),
      endings_(loop, workspace_, std::bind_front(&QueueTarget::finish, this)),
      submit_timer_(loop, [this] { submit_next(); }),
      watch_timer_(loop, [this] { watch_running(); }) {
  std::vector<BatchFolder> folders;
  for (const auto& [folder, record] : BatchFolder::inherited_by(name_, workspace_)) {
    folders.push_back(folder);
    const auto shared = std::make_shared<const BatchRecord>(record);
    for (int index = 0; index < std::ssize(record.attempts); ++index) {
      if (!folder.is_called_off(index)) {
        inherited_[record.attempts[static_cast<std::size_t>(index)]] = {{folder.token(), index},
                                                                        shared};
      }
    }
  }
  // Adoption is over by then, and what nobody has adopted had been seen through already.
  loop_.post([this, folders] {
    inherited_.clear();
    for (const BatchFolder& folder : folders) {
      const auto adopted = by_slot_.lower_bound({folder.token(), 0});
      if (adopted == by_slot_.end() || adopted->first.batch != folder.token()) {
        workspace_.move_to_trash(folder.path());
      }
    }
  });
}

void QueueTarget::launch(const Job& job) {
  if (const auto [entry, is_new] = entries_.try_emplace(job.attempt, Entry{job}); is_new) {
    if (runs_script(job.context->step())) {
      entry->second.fixed_log = fixed_log_of(job, script_job_of(job));
    }
    unsubmitted_.push_back(job.attempt);
    submit_timer_.set(gathering_time);
  }
}

std::optional<Placement> QueueTarget::adopt(const Job& job) {
  const auto origin = inherited_.find(job.attempt);
  if (origin == inherited_.end()) {
    return endings_.adopt(job.attempt);
  }
  const auto& [slot, record] = origin->second;
  Entry& entry = entries_[job.attempt] = {job};
  if (!record->is_supervised) {
    const ScriptJob script = script_job_of(job);
    entry.watch.emplace(job, script);
    entry.fixed_log = fixed_log_of(job, script);
  }
  assign(entry, slot);
  cluster_.follow(BatchFolder::named(slot.batch, workspace_), *record, {slot.index});
  return Placement{};
}

void QueueTarget::stop(AttemptId attempt) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end()) {
    return;
  }
  Entry& entry = found->second;
  entry.is_stopping = true;
  if (entry.slot) {
    ask_to_end(entry);
  } else {
    withdraw(attempt);
  }
}

void QueueTarget::withdraw(AttemptId attempt) {
  loop_.post([this, attempt] {
    if (const auto found = entries_.find(attempt); found != entries_.end() && !found->second.slot) {
      hand_back(attempt);
    }
  });
}

void QueueTarget::pull_back(AttemptId attempt) {
  if (const auto found = entries_.find(attempt); found != entries_.end()) {
    found->second.is_wanted_back = true;
    loop_.post([this, attempt] { call_off(attempt); });
  }
}

std::string QueueTarget::why_waiting(AttemptId attempt) const {
  const auto found = entries_.find(attempt);
  if (found == entries_.end()) {
    return {};
  }
  const JobRow& row = found->second.row;
  if (!cluster_.problem().empty()) {
    return "Slurm cannot be reached: " + cluster_.problem();
  }
  if (row.id.empty()) {
    return obstacle_.empty() ? "it is about to be submitted"
                             : "Slurm takes no more jobs for now: " + obstacle_;
  }
  return found->second.has_left_queue ? "" : row.describe_wait();
}

void QueueTarget::tidy_up() {
  if (entries_.empty()) {
    unpublish_if_unused(workspace_);
  }
}

void QueueTarget::job_seen(const Slot& slot, const JobRow& row) {
  if (!by_slot_.contains(slot)) {
    return;  // It was called off.
  }
  Entry& entry = entries_.at(by_slot_.at(slot));
  const bool is_news = entry.row.id.empty() || entry.row.is_running() != row.is_running();
  if (entry.row.id.empty() && slot.index == 0) {
    obstacle_.clear();
    limit_pause_ = 0ms;
  }
  entry.row = row;
  if (entry.watch) {
    entry.watch->note(entry.job, row);
    watch_timer_.set_unless_pending(200ms);
  }
  if (is_news) {
    listener_.moved(entry.job.attempt, {.job = row.full_id()}, row.is_running());
  }
  if (entry.is_wanted_back) {
    pull_back(entry.job.attempt);
  }
}

void QueueTarget::job_gone(const Slot& slot, const JobRow& row) {
  if (!by_slot_.contains(slot)) {
    cluster_.release(slot);
    return;
  }
  Entry& entry = entries_.at(by_slot_.at(slot));
  entry.row = row;
  entry.has_left_queue = true;
  conclude(entry.job.attempt);
}

void QueueTarget::batch_not_submitted(const std::string& batch, const SubmitAnswer& answer) {
  std::vector<AttemptId> attempts;
  for (auto slot = by_slot_.lower_bound({batch, 0});
       slot != by_slot_.end() && slot->first.batch == batch;) {
    attempts.push_back(slot->second);
    entries_.at(slot->second).slot.reset();
    slot = by_slot_.erase(slot);
  }
  unsubmitted_.insert(unsubmitted_.begin(), attempts.begin(), attempts.end());
  const bool is_too_large =
      attempts.size() > 1 && answer.text.find("job array") != std::string::npos;
  if (answer.kind == SubmitAnswer::Kind::at_limit || is_too_large) {
    // The limit may have room for fewer. If not even for one, only time will help.
    largest_accepted_ = std::max(static_cast<int>(attempts.size()) / 2, 1);
    limit_pause_ = attempts.size() > 1 ? 0ms : std::clamp<Duration>(limit_pause_ * 2, 2s, 1min);
  }
  const bool is_final = answer.kind == SubmitAnswer::Kind::rejected && !is_too_large;
  if (answer.kind == SubmitAnswer::Kind::at_limit) {
    obstacle_ = answer.text;
    notice("Slurm takes no more jobs for now, so the rest wait: " + answer.text);
  }
  for (const AttemptId attempt : attempts) {
    Entry& entry = entries_.at(attempt);
    // Once, sbatch may have been killed. Twice, it is a command that does not work.
    const bool stays_silent = answer.text.empty() && ++entry.silences > 1;
    if (entry.is_stopping || entry.is_wanted_back) {
      hand_back(attempt);
    } else if (is_final || stays_silent) {
      entries_.erase(attempt);
      listener_.rejected(
          attempt,
          {.started = wall_time(),
           .ended = wall_time(),
           .detail = stays_silent ? "the command that submits it printed nothing and queued no job"
                                  : answer.text});
    }
  }
}

void QueueTarget::cluster_changed() {
  submit_timer_.set_unless_pending(0ms);
  listener_.became_quiet();
}

QueueTarget::Entry* QueueTarget::next_to_submit() {
  std::erase_if(unsubmitted_, [this](AttemptId attempt) {
    return !entries_.contains(attempt) || entries_.at(attempt).slot;
  });
  std::set<Path> logs_in_use;
  for (const auto& [attempt, entry] : entries_) {
    if (entry.slot && !entry.fixed_log.empty()) {
      logs_in_use.insert(entry.fixed_log);
    }
  }
  for (const AttemptId attempt : unsubmitted_) {
    Entry& entry = entries_.at(attempt);
    if (!logs_in_use.contains(entry.fixed_log)) {
      return &entry;
    }
    notice(fmt::format("trials that write to {} run one at a time; put %j in their --output",
                       shell_quote(entry.fixed_log.native())));
  }
  return nullptr;
}

void QueueTarget::submit_next() {
  Entry* next = next_to_submit();
  if (next == nullptr || !cluster_.can_submit()) {
    return;
  }
  Entry& first = *next;
  cluster_.set_access(SlurmAccess(first.job.context->variables, rules_of(first.job)));
  const std::optional<ClusterFacts> facts = cluster_.facts();
  if (!facts) {
    return;
  }
  const bool is_script = runs_script(first.job.context->step());
  const int most = std::min(facts->largest_array, largest_accepted_);
  const auto pending = std::ranges::count_if(entries_, [&](const auto& other) {
    return other.second.row.state == "PENDING" && share_an_array(first.job, other.second.job);
  });
  const bool only_tops_up = !is_script && pending > std::ssize(unsubmitted_) &&
                            std::ssize(unsubmitted_) < most && since_submission_.elapsed() > 1s;
  const Duration wait =
      std::max(limit_pause_, only_tops_up ? topping_up_time : 0ms) - since_submission_.elapsed();
  if (wait > 0ms) {
    submit_timer_.set(std::min<Duration>(wait, 1s));
  } else if (is_script) {
    submit_script(first, *facts);
  } else {
    submit_array(first.job, most, *facts);
  }
}

void QueueTarget::submit_array(const Job& first, int most, const ClusterFacts& facts) {
  const BatchFolder folder = BatchFolder::fresh(workspace_);
  const TimeWarning warning =
      plan_time_warning(rules_of(first), first.resources, first.context->step().limits, facts);
  BatchRecord record{.target = name_,
                     .made = wall_time(),
                     .script = folder.script(),
                     .time_limit = warning.after,
                     .clusters = cluster_.access().clusters};
  std::string launch_requests;
  for (const AttemptId attempt : unsubmitted_) {
    Entry& entry = entries_.at(attempt);
    if (std::ssize(record.attempts) < most && !entry.slot && share_an_array(first, entry.job)) {
      assign(entry, {folder.token(), static_cast<int>(record.attempts.size())});
      record.attempts.push_back(attempt);
      launch_requests += remote::encode(remote::launch_request_of(entry.job)) + '\n';
    }
  }
  std::vector<std::string> options = sbatch_options(rules_of(first), first.resources, facts);
  if (warning.option) {
    options.push_back(*warning.option);
  }
  if (record.is_array()) {
    options.push_back(fmt::format("--array=0-{}", record.attempts.size() - 1));
  }
  since_submission_.restart();
  largest_accepted_ = most < facts.largest_array && obstacle_.empty() ? most * 2 : most;
  cluster_.submit(folder, record,
                  [context = first.context, attempts = record.attempts, launch_requests,
                   options](const BatchFolder& batch) {
                    // An earlier launch under the same number may have been called off before it
                    // began.
                    for (const AttemptId attempt : attempts) {
                      make_folder_and_parent(context->workspace.attempt_dir(attempt));
                      AttemptFolder(context->workspace.attempt_dir(attempt)).withdraw_stop();
                    }
                    publish_context(*context);
                    replace_file(batch.requests(), launch_requests);
                    return prepare_own_script("slurm-job", *context, options, batch);
                  });
}

void QueueTarget::submit_script(Entry& entry, const ClusterFacts& facts) {
  const ScriptJob script = script_job_of(entry.job);
  const std::vector<std::string> clusters = clusters_of(entry.job, script);
  const std::vector<JobRow>* jobs = script.has_own_life ? cluster_.recent_jobs(clusters) : nullptr;
  if (script.has_own_life && jobs == nullptr) {
    return;
  }
  const BatchFolder folder = BatchFolder::fresh(workspace_);
  BatchRecord record{.target = name_,
                     .made = wall_time(),
                     .script = script_path(script, folder),
                     .attempts = {entry.job.attempt},
                     .is_supervised = false,
                     .clusters = clusters};
  for (const JobRow& job : jobs == nullptr ? std::span<const JobRow>() : *jobs) {
    if (job.runs(record.script)) {
      record.earlier_jobs.push_back(job.id);
    }
  }
  entry.watch.emplace(entry.job, script);
  assign(entry, {folder.token(), 0});
  since_submission_.restart();
  const auto is_taken = [this](const JobId& id) { return cluster_.is_following(id); };
  if (const std::optional<JobRow> own =
          jobs == nullptr ? std::nullopt : find_own_job(script, *jobs, is_taken)) {
    cluster_.adopt(folder, record, {own->cluster, own->id});
    return;
  }
  cluster_.submit(folder, record, [job = entry.job, script, facts](const BatchFolder& batch) {
    move_old_log_aside(job, script);
    return prepare_script(job, script, facts, batch);
  });
}

void QueueTarget::assign(Entry& entry, const Slot& slot) {
  entry.slot = slot;
  by_slot_[slot] = entry.job.attempt;
}

void QueueTarget::ask_to_end(Entry& entry) {
  const Slot& slot = entry.slot.value();
  const int signal = entry.job.context->step().limits.signal;
  const AttemptFolder folder(workspace_.attempt_dir(entry.job.attempt));
  // scancel sends TERM and soon KILL, so a job that is running is first asked in its own way.
  if (entry.watch && entry.row.is_running() && signal != SIGTERM) {
    cluster_.cancel(slot, signal);
  } else if (!entry.watch && path_exists(folder.claim_file()) &&
             (entry.row.is_running() || entry.row.requeues == 0)) {
    try {
      folder.request_stop();
    } catch (const SystemError&) {
      cluster_.cancel(slot);
    }
  } else {
    cluster_.cancel(slot);
    return;
  }
  entry.since_asked_to_end = entry.since_asked_to_end.value_or(Stopwatch());
  watch_timer_.set_unless_pending(200ms);
}

/// Slurm may start the job whatever we tell it, so the batch's folder decides who has the attempt.
void QueueTarget::call_off(AttemptId attempt) {
  const auto found = entries_.find(attempt);
  if (found == entries_.end()) {
    return;
  }
  Entry& entry = found->second;
  if (const std::optional<Slot> slot = entry.slot) {
    if (entry.row.id.empty()) {
      return;  // Until sbatch has answered.
    }
    entry.is_wanted_back = false;
    if (entry.watch || entry.has_left_queue ||
        !BatchFolder::named(slot->batch, workspace_).call_off(slot->index)) {
      return;
    }
    by_slot_.erase(*slot);
    cluster_.cancel(*slot);
  }
  hand_back(attempt);
}

void QueueTarget::watch_running() {
  bool has_more_to_watch = false;
  for (auto& [attempt, entry] : entries_) {
    if (entry.has_left_queue || !entry.slot) {
      continue;
    }
    if (entry.watch && entry.watch->has_passed_a_limit()) {
      ask_to_end(entry);
    }
    const Duration grace = entry.job.context->step().limits.grace + (entry.watch ? 0s : 5s);
    if (entry.since_asked_to_end && entry.since_asked_to_end->elapsed() > grace) {
      entry.since_asked_to_end.reset();
      cluster_.cancel(*entry.slot);
    }
    has_more_to_watch =
        has_more_to_watch || entry.since_asked_to_end || (entry.watch && entry.row.is_running());
  }
  if (has_more_to_watch) {
    watch_timer_.set(1s);
  }
}

void QueueTarget::conclude(AttemptId attempt) {
  const Entry& entry = entries_.at(attempt);
  const AttemptFolder folder(workspace_.attempt_dir(attempt));
  const Path output = BatchFolder::named(entry.slot.value().batch, workspace_).output();
  const auto judge = [job = entry.job, row = entry.row, watch = entry.watch,
                      stopped = entry.is_stopping, age = entry.age, log = entry.fixed_log, folder,
                      output](Duration waited) -> std::optional<Outcome> {
    // One that was cancelled may never have run.
    const bool has_run = !stopped && row.state != "CANCELLED";
    if (may_yet_appear(job.context->workspace, waited) &&
        (!are_listed_files_visible(folder.path()) ||
         (has_run &&
          !(watch ? watch->sees_log(job, row) : folder.latest_run().read_exit().has_value())))) {
      return std::nullopt;
    }
    if (!watch) {
      return outcome_of_supervised(folder, row, stopped, output);
    }
    Outcome outcome = watch->conclude(job, row, stopped);
    // The test before its launch may have left this host sure that a file is absent.
    if (outcome.exit_code == 0 && !outcome.done && watch->has_tested_files_before(job) &&
        may_yet_appear(job.context->workspace, age.elapsed())) {
      return std::nullopt;
    }
    if (std::error_code absent; !log.empty() && fs::equivalent(log, folder.log(), absent)) {
      fs::remove(folder.log(), absent);  // It links to a name that may go to another job.
      transfer_file(log, folder.log(), Transfer::link);
    }
    return outcome;
  };
  endings_.watch(attempt, judge);
}

void QueueTarget::finish(AttemptId attempt, const Outcome& outcome) {
  const auto finished = entries_.extract(attempt);
  if (const std::optional<Slot> slot = finished ? finished.mapped().slot : std::nullopt) {
    by_slot_.erase(*slot);
    cluster_.release(*slot);
    limit_pause_ = std::min<Duration>(limit_pause_, 2s);  // The site's limit has room again.
    submit_timer_.set_unless_pending(0ms);
  }
  listener_.ended(attempt, outcome);
}

void QueueTarget::hand_back(AttemptId attempt) {
  entries_.erase(attempt);
  listener_.refused(attempt, "", 0ms);
}

}  // namespace sweepq
