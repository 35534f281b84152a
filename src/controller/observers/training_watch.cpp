#include "controller/observers/training_watch.h"

#include <algorithm>
#include <utility>

#include "catalog/catalog.h"
#include "runner/resumption.h"

namespace sweepq {

void TrainingWatch::started(const RecordLaunch& launch) {
  if (launch.state == TrialState::running) {
    watch(launch.ticket, launch.at);
  }
}

void TrainingWatch::reported(AttemptId attempt, const AttemptReports& reports) {
  const auto found = watched_.find(attempt.trial);
  if (found == watched_.end()) {
    return;
  }
  Watched& watched = found->second;
  if (reports.steps) {
    watched.tracker.note_progress(*reports.steps);
  }
  hear(watched, reports.objective);
  const TrainingRecord before = std::exchange(watched.record, watched.tracker.record());
  watched.record.judged_step = std::min(before.judged_step, watched.record.reach());
  const double made = watched.record.steps_spent - before.steps_spent;
  watched.steps_made += made;
  steps_[watched.ticket->experiment].steps_heard += made;
  if (!watched.has_exited) {
    watched.tracker.note_time(clock_.elapsed());
    if (made > 0 || is_due(watched)) {
      on_step_();
    }
  }
}

void TrainingWatch::exited(const SharedTicket& ticket) {
  if (Watched* watched = watch(ticket, wall_time())) {
    watched->has_exited = true;
  }
}

std::string TrainingWatch::close(const RecordVerdict& verdict) {
  const auto found = watched_.find(verdict.ticket->trial);
  if (found == watched_.end() || !verdict.outcome) {
    return {};
  }
  Watched& watched = found->second;
  if (verdict.verdict.state == TrialState::succeeded) {
    steps_[verdict.ticket->experiment].comparable.note_success(watched.basis);
  }
  if (count_to_hold_back(watched) != ComparableReports::all) {
    let_through(watched, 0);
  }
  return encode_training(watched.tracker.final_record(*verdict.outcome));
}

bool TrainingWatch::is_any_due(ExperimentId step) const {
  return std::ranges::any_of(watched_, [step](const auto& entry) {
    return entry.second.ticket->experiment == step && is_due(entry.second);
  });
}

void TrainingWatch::take_records(ExperimentId step, Records& records) {
  for (auto& [trial, watched] : watched_) {
    if (watched.ticket->experiment != step) {
      continue;
    }
    TrainingRecord& record = records[watched.ticket->attempt()] = watched.record;
    record.seconds = to_seconds(std::max(wall_time() - watched.began, 0ms));
    record.launches = 1;
    record.is_due = is_due(watched);
    if (record.is_due) {
      watched.record.judged_step = record.reach();
      watched.is_known_to_diverge = record.has_diverged;
    }
  }
}

std::set<AttemptId> TrainingWatch::quick_attempts(ExperimentId step, bool only_due) const {
  constexpr double seconds_of_a_quick_step = 1;
  std::set<AttemptId> attempts;
  for (const auto& [trial, watched] : watched_) {
    const Ticket& ticket = *watched.ticket;
    if (ticket.experiment == step && step_on_target_of(ticket).context->step().is_local() &&
        to_seconds(wall_time() - watched.began) < watched.steps_made * seconds_of_a_quick_step &&
        (!only_due || is_due(watched))) {
      attempts.insert(ticket.attempt());
    }
  }
  return attempts;
}

double TrainingWatch::steps_heard(ExperimentId step) const {
  return steps_.contains(step) ? steps_.at(step).steps_heard : 0;
}

bool TrainingWatch::is_at_stated_end(TrialId trial) const {
  const auto found = watched_.find(trial);
  return found != watched_.end() && found->second.length &&
         found->second.record.steps >= found->second.length;
}

/// Null if its step does not follow training.
TrainingWatch::Watched* TrainingWatch::watch(const SharedTicket& ticket, TimePoint began) {
  const StepContext& context = *step_on_target_of(*ticket).context;
  const Step& step = context.step();
  if (!step.follows_training()) {
    return nullptr;
  }
  if (const auto found = watched_.find(ticket->trial); found != watched_.end()) {
    return &found->second;
  }
  const AttemptId attempt = ticket->attempt();
  // An earlier controller may have launched it.
  if (const auto claim = AttemptFolder(context.workspace.attempt_dir(attempt)).read_claim()) {
    began = std::min(began, claim->taken);
  }
  TrainingRecord earlier = decode_training(ticket->training, {}, step);
  earlier.judged_step = earlier.reach();
  const bool is_told_to_resume = read_handover(context.workspace, attempt).is_told_to_resume;
  steps_.try_emplace(ticket->experiment);
  Watched watched{ticket, TrainingTracker(step, earlier, is_told_to_resume),
                  length_of(step, decode_params(ticket->params)), began, earlier};
  return &watched_.emplace(ticket->trial, std::move(watched)).first->second;
}

void TrainingWatch::hear(Watched& watched, const SeriesUpdate& update) {
  if (update.replaces_earlier) {
    watched.held_back.clear();
    watched.tracker.forget_reports();
  } else if (update.points.empty()) {
    return;
  }
  watched.basis = update.basis;
  watched.fit = update.fit;
  const ExperimentId step = watched.ticket->experiment;
  if (steps_[step].comparable.learn_from(update)) {
    for (auto& [trial, other] : watched_) {
      if (other.ticket->experiment == step && count_to_hold_back(other) == ComparableReports::all) {
        other.tracker.forget_reports();
      }
    }
  }
  watched.held_back.insert(watched.held_back.end(), update.points.begin(), update.points.end());
  let_through(watched, count_to_hold_back(watched));
}

void TrainingWatch::let_through(Watched& watched, std::size_t held) {
  std::vector<SeriesPoint>& points = watched.held_back;
  const auto end = points.end() - static_cast<std::ptrdiff_t>(std::min(held, points.size()));
  std::for_each(points.begin(), end,
                [&](const SeriesPoint& point) { watched.tracker.add_report(point); });
  points.erase(points.begin(), end);
}

std::size_t TrainingWatch::count_to_hold_back(const Watched& watched) const {
  return steps_.at(watched.ticket->experiment)
      .comparable.count_to_hold_back(watched.basis, watched.fit);
}

bool TrainingWatch::is_due(const Watched& watched) {
  const bool is_old_news = watched.record.has_diverged && watched.is_known_to_diverge;
  return !watched.has_exited && !is_old_news &&
         sweepq::is_due(step_on_target_of(*watched.ticket).context->step(), watched.record,
                        watched.length);
}

}  // namespace sweepq
