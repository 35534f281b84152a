#include "forecast/speed_keeper.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <tuple>
#include <utility>

#include "catalog/ticket_kind.h"
#include "engine/gpu_assignment.h"
#include "forecast/speed_file.h"
#include "targets/target.h"

namespace sweepq {
namespace {

/// A report is seen up to a period late, so a shorter stretch would say little.
constexpr int shortest_stretch_in_periods = 5;

constexpr Duration first_weighing = 1s;
constexpr Duration longest_between_weighings = 1min;

/// A trial that reports no progress is taken to have its memory after this long.
constexpr Duration warm_up_time = 1min;

bool share_a_gpu(const Placement& one, const Placement& other) {
  return one.host == other.host &&
         std::ranges::find_first_of(one.gpus, other.gpus, {}, &GpuGrant::uuid, &GpuGrant::uuid) !=
             one.gpus.end();
}

}  // namespace

/// A background write may still be under way when the last one is made.
struct SpeedKeeper::File {
  explicit File(Workspace its_workspace) : workspace(std::move(its_workspace)) {}

  void write(const policy::SpeedTable& table, std::uint64_t version) {
    const std::scoped_lock lock(mutex);
    try {
      if (version > written) {
        write_speeds(workspace, table);
        written = version;
      }
    } catch (const SystemError&) {
      return;  // It is tried again with the next change, and speeds can be measured anew.
    }
  }

  Workspace workspace;
  std::mutex mutex;
  std::uint64_t written = 0;
};

SpeedKeeper::SpeedKeeper(EventLoop& loop, Workspace workspace, const Engine& engine,
                         FindTarget find_target, Task on_news)
    : loop_(loop),
      engine_(engine),
      find_target_(std::move(find_target)),
      on_news_(std::move(on_news)),
      file_(std::make_shared<File>(std::move(workspace))),
      table_(read_speeds(file_->workspace)),
      estimates_(table_),
      digest_timer_(loop, [this] { digest(); }),
      weighing_timer_(loop, [this] { weigh_memory(); }) {}

SpeedKeeper::~SpeedKeeper() {
  file_->write(table_, version_);
}

void SpeedKeeper::started(const RecordLaunch& launch) {
  const TrialId trial = launch.ticket->trial;
  forget(trial);  // A queue may have started it before.
  if (launch.state != TrialState::running) {
    return;
  }
  const auto live = engine_.state().live.find(trial);
  const bool is_adopted = live == engine_.state().live.end() || live->second.serial == Serial{};
  Watched watched{.ticket = launch.ticket,
                  .placement = launch.placement,
                  .began = launch.at,
                  .next_weighing = launch.at + first_weighing};
  if (!is_adopted) {
    const planning::GpuAssignment* assigned = engine_.assignment_of(trial);
    watched.held_since = assigned == nullptr ? launch.at : idle_since(launch, assigned->since);
  }
  if (!launch.placement.gpus.empty()) {
    for (auto& [other_trial, other] : watched_) {
      if (share_a_gpu(other.placement, watched.placement)) {
        change_company(other, trial, /*joins=*/true);
        change_company(watched, other_trial, /*joins=*/true);
      }
    }
    weighing_timer_.set_unless_pending(first_weighing);
  }
  watched_.emplace(trial, std::move(watched));
}

/// In a swap, the first GPU to come free waits for the trial that is still leaving the other.
TimePoint SpeedKeeper::idle_since(const RecordLaunch& launch, TimePoint assigned) {
  TimePoint since = assigned;
  for (const GpuGrant& gpu : launch.placement.gpus) {
    since = std::max(since, vacated_[launch.placement.host][gpu.uuid]);
  }
  return std::min(since, launch.at);
}

void SpeedKeeper::reported(AttemptId attempt, const AttemptReports& reports) {
  const auto found = watched_.find(attempt.trial);
  if (!reports.progress || found == watched_.end()) {
    return;
  }
  const TrialProgress& progress_made = *reports.progress;
  Watched& watched = found->second;
  if (progress_made.total && !std::exchange(watched.has_told_its_total, true)) {
    record_of(watched).steps.add(*progress_made.total);
  }
  // What an adopted attempt had reported before may be of any age.
  if (++watched.reports > 1 || watched.held_since) {
    note_rate(
        watched,
        watched.meter.hear(progress_made.done, wall_time(), shortest_stretch_in_periods * period_),
        !watched.company.empty());
  }
}

void SpeedKeeper::ended(const RecordVerdict& verdict) {
  if (engine_.state().capacity.is_queue(verdict.ticket->constraints->target)) {
    // A job may have come and gone between two looks at its queue.
    watched_.try_emplace(verdict.ticket->trial, Watched{.ticket = verdict.ticket});
  }
  const auto found = watched_.find(verdict.ticket->trial);
  if (found != watched_.end() && verdict.outcome) {
    Watched& watched = found->second;
    note_rate(watched, watched.meter.cut(shortest_stretch_in_periods * period_),
              !watched.company.empty());
    note_ending(watched, verdict);
    for (const GpuGrant& gpu : watched.placement.gpus) {
      vacated_[watched.placement.host][gpu.uuid] = verdict.at;
    }
  }
  forget(verdict.ticket->trial);
}

void SpeedKeeper::forget(TrialId trial) {
  if (const auto found = watched_.find(trial); found != watched_.end()) {
    for (const TrialId other : found->second.company) {
      change_company(watched_.at(other), trial, /*joins=*/false);
    }
    watched_.erase(found);
  }
}

void SpeedKeeper::change_company(Watched& watched, TrialId other, bool joins) {
  note_rate(watched, watched.meter.cut(shortest_stretch_in_periods * period_),
            !watched.company.empty());
  watched.has_had_company = true;
  if (joins) {
    watched.company.push_back(other);
  } else {
    std::erase(watched.company, other);
  }
}

policy::KindRecord& SpeedKeeper::record_of(const Watched& watched) {
  const Experiment& experiment = step_on_target_of(*watched.ticket).context->experiment;
  policy::KindRecord& record = table_.update(kind_of(*watched.ticket), wall_time());
  record.experiment = experiment.name;
  if (const std::string& step = step_on_target_of(*watched.ticket).step_shown; !step.empty()) {
    record.experiment += ", " + step;
  }
  record.unit = experiment.step.progress ? experiment.step.progress->metric : "";
  ++version_;
  // A table that is slow to digest takes only a little of a core.
  digest_timer_.set_unless_pending(std::max(period_, 50 * digest_time_));
  return record;
}

const Device* SpeedKeeper::find_device(const std::string& host, const std::string& uuid) const {
  const auto known = engine_.state().capacity.hosts().find(host);
  if (known == engine_.state().capacity.hosts().end()) {
    return nullptr;
  }
  const std::span<const Device> devices = known->second.devices();
  const auto device =
      std::ranges::find(devices, uuid, [](const Device& any) { return any.gpu.uuid; });
  return device == devices.end() ? nullptr : &*device;
}

/// Nothing if its GPUs are of several types, or not known.
std::optional<std::string> SpeedKeeper::device_of(const Watched& watched) const {
  std::optional<std::string> name;
  for (const GpuGrant& grant : watched.placement.gpus) {
    const Device* device = find_device(watched.placement.host, grant.uuid);
    if (device == nullptr || name.value_or(device->gpu.name) != device->gpu.name) {
      return std::nullopt;
    }
    name = device->gpu.name;
  }
  return policy::device_name(name.value_or(""), watched.ticket->constraints->target);
}

void SpeedKeeper::note_rate(const Watched& watched, std::optional<Speedometer::Stretch> stretch,
                            bool was_sharing) {
  const std::optional<std::string> device = stretch ? device_of(watched) : std::nullopt;
  if (!device || !std::isnormal(stretch->rate()) || stretch->rate() < 0) {
    return;
  }
  policy::DeviceRates& rates = record_of(watched).on[*device];
  (was_sharing ? rates.sharing : rates.alone).add(stretch->rate(), stretch->seconds);
  if (watched.company.size() == 1) {
    const std::string partner = key_of(kind_of(*watched_.at(watched.company.front()).ticket));
    rates.beside[partner].add(stretch->rate(), stretch->seconds);
  }
}

void SpeedKeeper::note_ending(const Watched& watched, const RecordVerdict& verdict) {
  const Ticket& ticket = *watched.ticket;
  const Step& step = step_on_target_of(ticket).context->step();
  const bool has_finished = verdict.verdict.state == TrialState::succeeded;
  if (!has_finished && verdict.outcome->cause != Cause::preemption) {
    return;
  }
  const bool has_resumed = ticket.history.attempts > 0 && goes_on(step);
  const std::optional<TrialProgress> progress_made = progress_in(verdict.metrics, step);
  std::optional<double> reached;
  if (progress_made && (step.progress || !has_finished || has_resumed)) {
    reached = progress_made->done;
  } else if (has_finished && !has_resumed) {
    reached = total_steps(step, decode_params(ticket.params));
  }
  if (has_finished) {
    keep_peak(watched);
  }
  if (!reached) {
    return;
  }
  if (has_finished && step.progress) {
    record_of(watched).steps.add(*reached);
  }
  const double steps = *reached - (has_resumed ? ticket.progress : 0);
  const std::optional<double> rate = watched.meter.mean_rate();
  if (rate && watched.held_since) {
    // All the time for which it held its GPUs counts, and so do steps that it had to do again.
    const double idle = to_seconds(verdict.at - *watched.held_since) - (steps / *rate);
    policy::KindRecord& record = record_of(watched);
    (has_finished && !has_resumed ? record.startup : record.restart).add(std::max(idle, 0.0));
  } else if (!rate && has_finished && !has_resumed) {
    const Duration length = std::max(verdict.outcome->ended - verdict.outcome->started, 1ms);
    // Where longer trials have shown the start-up, it must not count a second time in the rate.
    const double startup = estimates_.startup_seconds(kind_of(ticket)).value_or(0);
    const double seconds = std::max(to_seconds(length) - startup, to_seconds(length) / 2);
    note_rate(watched, {{steps, seconds}}, watched.has_had_company);
  }
}

/// Often at first, while a trial takes its memory, and then seldom.
void SpeedKeeper::weigh_memory() {
  const TimePoint now = wall_time();
  std::map<std::pair<std::string, std::string>, std::vector<AttemptId>> due;
  for (auto& [trial, watched] : watched_) {
    if (watched.placement.gpus.empty()) {
      continue;
    }
    weighing_timer_.set_unless_pending(first_weighing);
    if (watched.company.empty() && watched.next_weighing <= now) {
      watched.next_weighing = now + std::min((now - watched.began) / 2, longest_between_weighings);
      due[{watched.ticket->constraints->target, watched.placement.host}].push_back(
          watched.ticket->attempt());
    }
  }
  for (const auto& [place, attempts] : due) {
    find_target_(place.first)
        .measure(place.second, [this, weighed = attempts](const HostReading& reading) {
          note_memory(weighed, reading);
        });
  }
}

void SpeedKeeper::note_memory(const std::vector<AttemptId>& attempts, const HostReading& reading) {
  for (const AttemptId attempt : attempts) {
    const auto found = watched_.find(attempt.trial);
    if (found == watched_.end() || found->second.ticket->attempt() != attempt ||
        !found->second.company.empty()) {
      continue;
    }
    Watched& watched = found->second;
    for (const GpuGrant& grant : watched.placement.gpus) {
      const auto gpu = std::ranges::find(reading.gpus, grant.uuid, &Gpu::uuid);
      const Device* before = find_device(watched.placement.host, grant.uuid);
      if (gpu != reading.gpus.end() && gpu->used_mib && gpu->claimed_by_others == 0) {
        const std::int64_t foreign_mib = before == nullptr ? 0 : before->foreign_mib;
        watched.peak_mib = std::max(watched.peak_mib, *gpu->used_mib - foreign_mib);
      }
    }
    if (watched.reports > 1 || wall_time() - watched.began > warm_up_time) {
      keep_peak(watched);
    }
  }
}

void SpeedKeeper::keep_peak(const Watched& watched) {
  if (watched.peak_mib > idle_use_mib) {
    std::int64_t& peak = record_of(watched).peak_gpu_memory_mib;
    peak = std::max(peak, watched.peak_mib);
  }
}

void SpeedKeeper::digest() {
  if (std::exchange(is_digesting_, true)) {
    digest_timer_.set(period_);
    return;
  }
  const auto work = [file = file_, table = std::make_shared<const policy::SpeedTable>(table_),
                     version = version_] {
    const Stopwatch working;
    policy::SpeedEstimates estimates(*table);
    const Duration taken = working.elapsed();
    file->write(*table, version);
    return std::pair(std::move(estimates), taken);
  };
  loop_.in_background(work, [this](std::pair<policy::SpeedEstimates, Duration> digested) {
    std::tie(estimates_, digest_time_) = std::move(digested);
    is_digesting_ = false;
    on_news_();
  });
}

}  // namespace sweepq
