#include "targets/slurm/cluster.h"

#include <sys/wait.h>

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"

namespace sweepq {
namespace {

/// A controller that was frozen may answer a later squeue before it has dealt with our sbatch.
constexpr Duration time_to_be_sure = 5s;

/// Our own jobs tell of their ends through the disk. A user's script does not.
constexpr Duration activity_period = 200ms;
constexpr Duration longest_interval = 60s;
constexpr Duration longest_interval_for_scripts = 10s;

/// Slurm may requeue a job from these.
bool may_come_back(const JobRow& row) {
  return row.state == "PREEMPTED" || row.state == "NODE_FAIL" || row.state == "BOOT_FAIL";
}

bool is_of_another_batch(const JobRow* row, const BatchFolder& folder) {
  return row != nullptr && row->script.starts_with(folder.path().parent_path().native() + '/') &&
         !row->script.starts_with(folder.path().native());
}

std::set<std::string> or_the_default(const std::vector<std::string>& clusters) {
  return clusters.empty() ? std::set<std::string>{""} : std::set(clusters.begin(), clusters.end());
}

}  // namespace

Cluster::Cluster(EventLoop& loop, Workspace workspace, SlurmAccess access,
                 ClusterListener& listener)
    : loop_(loop),
      workspace_(std::move(workspace)),
      access_(std::move(access)),
      listener_(listener),
      submission_timer_(loop, [this] { check_submissions(); }),
      activity_timer_(loop, [this] { check_activity(); }),
      look_timer_(loop, [this] { look(); }),
      cancel_timer_(loop, [this] { send_cancellations(); }) {}

const std::optional<ClusterFacts>& Cluster::facts() {
  if (!facts_ && !std::exchange(is_reading_facts_, true)) {
    pace_.count_call(age_.elapsed());
    loop_.in_background([access = access_] { return read_cluster_facts(access); },
                        [this](ClusterFacts facts) {
                          facts_ = std::move(facts);
                          is_reading_facts_ = false;
                          listener_.cluster_changed();
                        });
  }
  return facts_;
}

bool Cluster::can_submit() const {
  return problem_.empty() && std::ranges::all_of(batches_, [](const auto& entry) {
           return entry.second.phase == Phase::accepted;
         });
}

void Cluster::submit(const BatchFolder& folder, const BatchRecord& record, Preparation prepare) {
  std::set<int> indices{0};
  for (int index = 1; index < std::ssize(record.attempts); ++index) {
    indices.insert(index);
  }
  add(folder, record, indices);
  if (record.is_supervised) {
    pace_.count_call(age_.elapsed());
  }
  struct Start {
    pid_t sbatch = 0;
    std::optional<SubmitAnswer> failure;
  };
  const auto start = [folder, record, prepare = std::move(prepare)]() -> Start {
    try {
      folder.create();
      const ChildCommand command = prepare(folder);
      folder.commit(record);
      return {folder.start_submitting(command)};
    } catch (const SystemError& error) {
      return {.failure = SubmitAnswer{SubmitAnswer::Kind::at_limit, error.what()}};  // It may pass.
    } catch (const Error& error) {
      return {.failure = SubmitAnswer{SubmitAnswer::Kind::rejected, error.what()}};
    }
  };
  loop_.in_background(start, [this, token = folder.token()](const Start& started) {
    if (started.failure) {
      give_up(token, *started.failure);
      return;
    }
    Batch& batch = batches_.at(token);
    batch.phase = Phase::submitting;
    batch.sbatch = started.sbatch;
    submissions_age_.restart();
    submission_timer_.set(2ms);
  });
}

void Cluster::adopt(const BatchFolder& folder, const BatchRecord& record, const JobId& job) {
  try {
    folder.create();
    folder.commit(record);
    folder.confirm(job);
  } catch (const SystemError& error) {
    listener_.notice(error.what());  // With no answer in its folder, it is looked for again.
  }
  follow(folder, record, {0});
}

void Cluster::follow(const BatchFolder& folder, const BatchRecord& record,
                     const std::set<int>& indices) {
  add(folder, record, indices).phase = Phase::submitting;
  submission_timer_.set(0ms);
}

Cluster::Batch& Cluster::add(const BatchFolder& folder, const BatchRecord& record,
                             const std::set<int>& indices) {
  Batch& batch = batches_.try_emplace(folder.token(), Batch{folder, record}).first->second;
  for (const int index : indices) {
    batch.members.try_emplace(index);
  }
  return batch;
}

void Cluster::cancel(const Slot& slot, std::optional<int> signal) {
  to_cancel_[signal.value_or(0)].insert(slot);
  cancel_timer_.set_unless_pending(20ms);  // A `stop` brings many at once.
}

void Cluster::release(const Slot& slot) {
  const auto batch = batches_.find(slot.batch);
  if (batch == batches_.end()) {
    return;
  }
  batch->second.members.erase(slot.index);
  if (batch->second.members.empty()) {
    workspace_.move_to_trash(batch->second.folder.path());
    batches_.erase(batch);
  }
}

const std::vector<JobRow>* Cluster::recent_jobs(const std::vector<std::string>& clusters) {
  wanted_clusters_.merge(or_the_default(clusters));
  if (std::ranges::includes(listed_clusters_, wanted_clusters_) && jobs_age_ &&
      jobs_age_->elapsed() < longest_interval_for_scripts + 5s) {
    return &jobs_;
  }
  wants_listing_ = true;
  schedule_look();
  return nullptr;
}

bool Cluster::is_following(const JobId& job) const {
  return std::ranges::any_of(batches_,
                             [&](const auto& entry) { return entry.second.answer.job() == job; });
}

bool Cluster::is_cancelling() const {
  return is_sending_ || (!to_cancel_.empty() && problem_.empty());
}

void Cluster::check_submissions() {
  std::erase_if(unreaped_, [](pid_t sbatch) { return ::waitpid(sbatch, nullptr, WNOHANG) != 0; });
  std::vector<std::string> submitting;
  for (const auto& [token, batch] : batches_) {
    if (batch.phase == Phase::submitting) {
      submitting.push_back(token);
    }
  }
  for (const std::string& token : submitting) {
    Batch& batch = batches_.at(token);
    if (!batch.folder.has_begun_submitting()) {
      give_up(token,
              {SubmitAnswer::Kind::unconfirmed, "the controller ended before submitting it"});
    } else if (std::optional<SubmitAnswer> answer = batch.folder.read_answer()) {
      take_answer(batch, std::move(*answer));
    }
  }
  if (!submitting.empty() || !unreaped_.empty()) {
    submission_timer_.set(std::clamp<Duration>(submissions_age_.elapsed() / 5, 2ms, 500ms));
  }
}

void Cluster::take_answer(Batch& batch, SubmitAnswer answer) {
  if (batch.sbatch != 0) {
    unreaped_.push_back(batch.sbatch);
  }
  batch.first_look = looks_begun_ + 1;
  // A user's own command may queue the job and say so in words of its own.
  const bool is_unclear = answer.kind == SubmitAnswer::Kind::rejected &&
                          !batch.record.is_supervised && !answer.text.starts_with("sbatch: ");
  if (answer.kind == SubmitAnswer::Kind::accepted) {
    accept(batch, answer.job());
    listener_.cluster_changed();
  } else if (answer.kind == SubmitAnswer::Kind::unconfirmed || is_unclear) {
    batch.phase = Phase::unconfirmed;
    batch.answer = std::move(answer);
  } else {
    give_up(batch.folder.token(), answer);
  }
  pace_.stir();
  schedule_look();
}

void Cluster::accept(Batch& batch, const JobId& job) {
  // A slurmctld that is killed forgets the jobs of its last few seconds, and uses their ids again.
  for (auto& [token, other] : batches_) {
    if (other.phase == Phase::accepted && other.answer.job() == job) {
      (other.record.made <= batch.record.made ? other : batch).has_lost_its_id = true;
    }
  }
  batch.phase = Phase::accepted;
  batch.answer = {SubmitAnswer::Kind::accepted, job.number, job.cluster};
  for (const auto& [index, member] : std::map(batch.members)) {
    const std::optional<int> task = batch.record.is_array() ? std::optional(index) : std::nullopt;
    listener_.job_seen({batch.folder.token(), index},
                       {.id = job.number, .task = task, .state = "PENDING"});
  }
  activity_timer_.set_unless_pending(activity_period);
  cancel_timer_.set_unless_pending(20ms);
}

void Cluster::give_up(const std::string& token, const SubmitAnswer& answer) {
  const auto forgotten = batches_.extract(token);
  workspace_.move_to_trash(forgotten.mapped().folder.path());
  listener_.batch_not_submitted(forgotten.key(), answer);
  listener_.cluster_changed();
}

void Cluster::check_activity() {
  bool any_supervised = false;
  for (auto& [token, batch] : batches_) {
    if (batch.record.is_supervised) {
      any_supervised = true;
      const std::int64_t bytes = size_of_file(batch.folder.activity());
      if (std::exchange(batch.activity_bytes, bytes) != bytes && problem_.empty()) {
        pace_.stir();
        schedule_look();
      }
    }
  }
  if (any_supervised) {
    activity_timer_.set(activity_period);
  }
}

void Cluster::schedule_look() {
  if (!is_looking_ && (!batches_.empty() || wants_listing_ || !problem_.empty())) {
    look_timer_.set(pace_.next_look() - age_.elapsed());
  }
}

std::set<std::string> Cluster::clusters_to_list() const {
  std::set<std::string> clusters = wanted_clusters_;
  for (const auto& [token, batch] : batches_) {
    if (batch.phase == Phase::accepted) {
      clusters.insert(batch.answer.cluster);
    } else if (batch.phase == Phase::unconfirmed) {
      clusters.merge(or_the_default(batch.record.clusters));
    }
  }
  return clusters.empty() ? or_the_default({}) : clusters;
}

void Cluster::look() {
  is_looking_ = true;
  pace_.count_look(age_.elapsed());
  // Only a user's script leaves no record of its own, so only those are worth asking sacct about.
  std::set<JobId> scripts;
  for (const auto& [token, batch] : batches_) {
    if (!batch.record.is_supervised && batch.phase == Phase::accepted) {
      scripts.insert(batch.answer.job());
    }
  }
  const std::set<std::string> clusters = clusters_to_list();
  loop_.in_background(
      [access = access_, clusters, scripts] { return view_queue(access, clusters, scripts); },
      [this, clusters, number = ++looks_begun_](QueueView view) {
        is_looking_ = false;
        if (view.listing.problem.empty()) {
          listed_clusters_ = clusters;
        }
        take_look(number, std::move(view));
        schedule_look();
        listener_.cluster_changed();
      });
}

void Cluster::take_look(std::int64_t number, QueueView view) {
  const bool has_scripts = std::ranges::any_of(
      batches_, [](const auto& entry) { return !entry.second.record.is_supervised; });
  problem_ = view.listing.problem;
  pace_.slacken(has_scripts || !problem_.empty() ? longest_interval_for_scripts : longest_interval);
  if (!problem_.empty()) {
    listener_.notice("the Slurm queue cannot be seen, so its jobs are left as they are: " +
                     problem_);
    return;
  }
  if (facts_ && !facts_->problem.empty()) {
    facts_.reset();
  }
  jobs_ = std::move(view.listing.jobs);
  jobs_age_.emplace();
  wants_listing_ = false;

  const JobIndex rows(jobs_);
  const JobIndex accounted(view.accounted);
  const JobIndex none({});
  std::vector<std::string> tokens;
  for (const auto& [token, batch] : batches_) {
    if (batch.phase >= Phase::unconfirmed && batch.first_look <= number) {
      tokens.push_back(token);
    }
  }
  for (const std::string& token : tokens) {
    const auto batch = batches_.find(token);  // The listener may have released it meanwhile.
    if (batch != batches_.end() && batch->second.phase == Phase::unconfirmed) {
      settle_unconfirmed(batch->second);
    } else if (batch != batches_.end()) {
      bool& is_lost = batch->second.has_lost_its_id;
      is_lost = is_lost || is_of_another_batch(
                               rows.find(batch->second.answer.text, batch->second.answer.cluster),
                               batch->second.folder);
      report_on(batch->second, is_lost ? none : rows, is_lost ? none : accounted);
    }
  }
  cancel_strays();
  cancel_timer_.set_unless_pending(0ms);
}

void Cluster::settle_unconfirmed(Batch& batch) {
  // By its script, which nobody can override as they can a job's name.
  const auto found = std::ranges::find_if(jobs_, [&](const JobRow& job) {
    const bool is_the_only_such = batch.record.script == batch.folder.script().native();
    return job.runs(batch.record.script) &&
           (is_the_only_such || (std::ranges::count(batch.record.earlier_jobs, job.id) == 0 &&
                                 !is_following({job.cluster, job.id})));
  });
  // A job that has run and been forgotten by Slurm has still left its id behind.
  const std::string activity = read_if_exists(batch.folder.activity(), 64).value_or("");
  const JobId id = found != jobs_.end() ? JobId{found->cluster, found->id}
                                        : JobId{*or_the_default(batch.record.clusters).begin(),
                                                activity.substr(0, activity.find('\n'))};
  pace_.stir();
  if (!id.number.empty()) {
    batch.folder.confirm(id);
    accept(batch, id);
  } else if (!batch.missing_since) {
    batch.missing_since.emplace();
  } else if (batch.missing_since->elapsed() >= time_to_be_sure) {
    give_up(batch.folder.token(), SubmitAnswer(batch.answer));
  }
}

void Cluster::report_on(Batch& batch, const JobIndex& rows, const JobIndex& accounted) {
  // Told only afterwards, since the listener may release the batch.
  std::vector<std::tuple<Slot, JobRow, bool>> news;
  for (auto& [index, member] : batch.members) {
    if (member.is_gone) {
      continue;
    }
    const std::optional<int> task = batch.record.is_array() ? std::optional(index) : std::nullopt;
    JobRow row{.id = batch.answer.text, .task = task};
    const JobRow* listed = rows.find(row.full_id(), batch.answer.cluster);
    if (const JobRow* known =
            listed != nullptr ? listed : accounted.find(row.full_id(), batch.answer.cluster)) {
      row = *known;
      row.task = task;
    }
    const bool looks_gone = listed == nullptr || listed->has_ended();
    // Accounting lags by some seconds.
    const bool is_doubtful =
        may_come_back(row) || (!batch.record.is_supervised && !row.has_ended());
    member.doubts = looks_gone && is_doubtful ? member.doubts + 1 : 0;
    member.is_gone = looks_gone && (!is_doubtful || member.doubts > 2);
    if (std::exchange(member.state, row.state) != row.state || member.doubts > 0) {
      pace_.stir();
    }
    const Slot slot{batch.folder.token(), index};
    give_up_failed_launch(slot, member, row);
    if (member.is_gone || !looks_gone) {
      news.emplace_back(slot, std::move(row), member.is_gone);
    }
  }
  for (const auto& [slot, row, is_gone] : news) {
    is_gone ? listener_.job_gone(slot, row) : listener_.job_seen(slot, row);
  }
}

/// Cancels such a job, and then has its row put the blame on the node.
void Cluster::give_up_failed_launch(const Slot& slot, Member& member, JobRow& row) {
  if (row.is_stuck_after_failed_launch() && !std::exchange(member.failed_to_launch, true)) {
    cancel(slot);
  }
  if (member.failed_to_launch && member.is_gone) {
    row.state = "NODE_FAIL";
  }
}

/// A job whose batch we have given up on, but which reached the queue after all.
void Cluster::cancel_strays() {
  const std::string prefix = BatchFolder::named("", workspace_).path();
  for (const JobRow& job : jobs_) {
    if (job.script.starts_with(prefix) && !job.has_ended() && job.state != "COMPLETING" &&
        !batches_.contains(Path(job.script).parent_path().filename()) && !path_exists(job.script)) {
      strays_.insert({job.cluster, job.id});
    }
  }
}

void Cluster::send_cancellations() {
  if (is_sending_ || !problem_.empty()) {
    return;
  }
  std::map<int, std::set<JobId>> jobs{{0, std::exchange(strays_, {})}};
  std::map<int, std::set<Slot>> sent;
  for (auto& [signal, slots] : to_cancel_) {
    jobs[signal].merge(take_known_ids(slots, sent[signal]));
  }
  const auto is_empty = [](const auto& entry) { return entry.second.empty(); };
  std::erase_if(to_cancel_, is_empty);
  if (std::ranges::all_of(jobs, is_empty)) {
    return;
  }
  is_sending_ = true;
  pace_.count_cancellation(age_.elapsed());
  const auto send = [access = access_, jobs] { return cancel_jobs(access, jobs); };
  loop_.in_background(send, [this, sent](const std::string& problem) {
    is_sending_ = false;
    if (!problem.empty()) {
      problem_ = problem;  // They are sent again once the queue can be seen.
      for (const auto& [signal, slots] : sent) {
        to_cancel_[signal].insert(slots.begin(), slots.end());
      }
    }
    pace_.stir();
    schedule_look();
    cancel_timer_.set_unless_pending(20ms);
    listener_.cluster_changed();
  });
}

std::set<JobId> Cluster::take_known_ids(std::set<Slot>& slots, std::set<Slot>& taken) const {
  std::map<std::string, std::vector<int>> by_batch;
  std::erase_if(slots, [&](const Slot& slot) {
    const auto batch = batches_.find(slot.batch);
    if (batch == batches_.end() || batch->second.has_lost_its_id ||
        !batch->second.members.contains(slot.index)) {
      return true;
    }
    if (batch->second.phase != Phase::accepted) {
      return false;
    }
    by_batch[slot.batch].push_back(slot.index);
    taken.insert(slot);
    return true;
  });
  std::set<JobId> ids;
  for (const auto& [token, indices] : by_batch) {
    const Batch& batch = batches_.at(token);
    const bool is_whole = indices.size() >= batch.members.size();
    ids.insert({batch.answer.cluster,
                is_whole ? batch.answer.text
                         : fmt::format("{}_[{}]", batch.answer.text, fmt::join(indices, ","))});
  }
  return ids;
}

}  // namespace sweepq
