#include "controller/live_attempts.h"

#include <algorithm>
#include <utility>

#include "catalog/catalog.h"
#include "runner/resumption.h"

namespace sweepq {
namespace {

constexpr Duration urgent_period = 25ms;
/// The steps of an attempt that has only just begun may be shorter than that.
constexpr Duration shortest_period = 2ms;
constexpr int looks_in_a_lifetime = 100;

/// Quicker to read than to hand to another thread.
constexpr std::int64_t few_bytes = 65536;

}  // namespace

LiveAttempts::LiveAttempts(EventLoop& loop, std::vector<AttemptObserver*> observers)
    : loop_(loop), observers_(std::move(observers)), timer_(loop, [this] { read_all(); }) {}

void LiveAttempts::start(const RecordLaunch& launch) {
  if (launch.state == TrialState::running) {
    follow(launch.ticket).running = launch;
  } else if (const auto found = entries_.find(launch.ticket->trial); found != entries_.end()) {
    found->second.running.reset();
  }
  for (AttemptObserver* observer : observers_) {
    observer->started(launch);
  }
}

void LiveAttempts::forget(TrialId trial) {
  entries_.erase(trial);
}

void LiveAttempts::finish(const SharedTicket& ticket, std::function<void(const Metrics&)> done) {
  for (AttemptObserver* observer : observers_) {
    observer->exited(ticket);
  }
  Entry& entry = follow(ticket);
  entry.on_last_reports = std::move(done);
  if (entry.is_being_read) {
    return;
  }
  if (!entry.reader->read(/*has_ended=*/true, few_bytes)) {
    read_in_background(entry);
    return;
  }
  take_reports(entry, entry.reader->latest(), /*are_last=*/true);
}

void LiveAttempts::end(const RecordVerdict& verdict) {
  entries_.erase(verdict.ticket->trial);
  for (AttemptObserver* observer : observers_) {
    observer->ended(verdict);
  }
}

bool LiveAttempts::is_running(TrialId trial) const {
  const auto found = entries_.find(trial);
  return found != entries_.end() && found->second.running;
}

void LiveAttempts::lay_over(TrialId trial, Metrics& earlier) const {
  if (const auto found = entries_.find(trial); found != entries_.end()) {
    if (!found->second.is_told_to_resume) {
      earlier = Metrics();
    }
    earlier.continue_with(found->second.latest);
  }
}

LiveAttempts::Entry& LiveAttempts::follow(const SharedTicket& ticket) {
  Entry& entry = entries_[ticket->trial];
  entry.ticket = ticket;
  if (entry.reader) {
    return entry;
  }
  const StepOnTarget& step_on_target = step_on_target_of(*ticket);
  const StepContext& context = *step_on_target.context;
  entry.reader = std::make_shared<MetricReader>(step_on_target.reader_for(ticket->attempt()));
  entry.is_told_to_resume = read_handover(context.workspace, ticket->attempt()).is_told_to_resume;
  // A cluster's disk is shared with everyone.
  const Step& step = context.step();
  entry.is_urgent = (step.prune || step.follows_training()) && !step.traits.is_cluster();
  if (entry.is_urgent) {
    timer_.set(shortest_period);
  }
  timer_.set_unless_pending(period_);
  return entry;
}

void LiveAttempts::read_all() {
  const bool is_everyones_turn = since_all_were_read_.elapsed() >= period_ - urgent_period;
  if (is_everyones_turn) {
    since_all_were_read_.restart();
  }
  Duration pause = period_;
  for (auto& [trial, entry] : entries_) {
    if (entry.is_urgent) {
      pause = std::min(pause, std::clamp<Duration>(entry.age.elapsed() / looks_in_a_lifetime,
                                                   shortest_period, urgent_period));
    }
    if ((is_everyones_turn || entry.is_urgent) && entry.reader && !entry.is_being_read &&
        entry.reader->unread_bytes() != 0) {
      read_in_background(entry);
    }
  }
  if (!entries_.empty()) {
    timer_.set(pause);
  }
}

void LiveAttempts::read_in_background(Entry& entry) {
  entry.is_being_read = true;
  const bool has_ended = entry.on_last_reports != nullptr;
  const auto read = [reader = entry.reader, has_ended] {
    reader->read(has_ended);
    return reader->latest();
  };
  loop_.in_background(
      read, [this, trial = entry.ticket->trial, reader = entry.reader, has_ended](Metrics metrics) {
        const auto found = entries_.find(trial);
        if (found != entries_.end() && found->second.reader == reader) {
          take_reports(found->second, std::move(metrics), has_ended);
        }
      });
}

void LiveAttempts::take_reports(Entry& entry, Metrics metrics, bool are_last) {
  AttemptReports reports{.objective = entry.reader->take_series()};
  const Step& step = step_on_target_of(*entry.ticket).context->step();
  const std::optional<TrialProgress> progress = progress_in(metrics, step);
  if (progress && step.progress && step.follows_training()) {
    const Series counts = entry.reader->series(step.progress->metric);
    const double first = counts.empty() ? progress->done : counts.front().value;
    reports.steps = {std::min(progress->done, first), progress->done};
  }
  if (!are_last) {
    reports.progress = progress != progress_in(entry.latest, step) ? progress : std::nullopt;
  }
  entry.latest = std::move(metrics);
  entry.is_being_read = false;
  for (AttemptObserver* observer : observers_) {
    observer->reported(entry.ticket->attempt(), reports);
  }
  if (are_last) {
    entry.reader.reset();
    std::exchange(entry.on_last_reports, nullptr)(entry.latest);
  } else if (entry.on_last_reports) {
    read_in_background(entry);
  }
}

}  // namespace sweepq
