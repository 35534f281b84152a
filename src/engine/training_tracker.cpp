#include "engine/training_tracker.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace sweepq {

TrainingTracker::TrainingTracker(const Step& step, TrainingRecord earlier, bool is_told_to_resume)
    : earlier_(std::move(earlier)), is_told_to_resume_(is_told_to_resume) {
  if (step.objective) {
    aggregate_ = parse_aggregate(step.objective->metric);
    earlier_.metric = step.objective->metric;
  }
  record_ = earlier_;
}

void TrainingTracker::add_report(const SeriesPoint& report) {
  const std::optional<double> step = step_of(report);
  if (!step || !std::isfinite(*step)) {
    return;
  }
  if (!reported_) {
    reported_ = {*step, *step};
    if (earlier_.curve.empty()) {
      record_.counts_from_zero = earlier_.counts_from_zero || *step == 0 ||
                                 (*step > 1 && progress_ && progress_->first == 0);
    }
  }
  reported_->last = std::max(reported_->last, *step);
  if (const double done = *step + (record_.counts_from_zero ? 1 : 0); done > record_.reach()) {
    extend_curve(done, aggregate_with(report.value));
  }
}

void TrainingTracker::forget_reports() {
  record_ = earlier_;
  reported_.reset();
  reports_carry_steps_ = false;
  first_timed_.reset();
}

void TrainingTracker::note_time(Duration now) {
  if (const std::optional<StepSpan> steps = span();
      steps && (!first_timed_ || steps->last > last_timed_.step)) {
    last_timed_ = {steps->last, now};
    first_timed_ = first_timed_.value_or(last_timed_);
  }
}

TrainingRecord TrainingTracker::record() const {
  TrainingRecord record = record_;
  const std::optional<StepSpan> steps = span();
  if (!steps) {
    return record;
  }
  const bool is_first_run = earlier_.steps == 0;
  record.counts_from_zero = record.counts_from_zero || steps->first == 0;
  const double offset = record.counts_from_zero ? 1 : 0;
  const double first = steps->first + offset;
  record.first_step = is_first_run ? first : std::min(first, earlier_.first_step);
  const double start = std::min(first - record.first_step, earlier_.steps);
  record.steps = steps->last + offset;
  record.steps_spent += record.steps - start;
  if (earlier_.was_stopped && !is_first_run) {
    ++(start > 0 ? record.resumes : record.restarts);
  }
  return record;
}

TrainingRecord TrainingTracker::final_record(const Outcome& outcome) const {
  TrainingRecord last = record();
  last.was_stopped = outcome.cause == Cause::stop;
  if (first_timed_ && last_timed_.step > first_timed_->step) {
    const double pace =
        to_seconds(last_timed_.time - first_timed_->time) / (last_timed_.step - first_timed_->step);
    const double gained = std::max(last.steps - earlier_.steps, 0.0);
    last.launch_seconds =
        std::max(to_seconds(outcome.ended - outcome.started) - (pace * gained), 0.0);
  }
  return last;
}

/// Nothing for a closing result that follows the steps.
std::optional<double> TrainingTracker::step_of(const SeriesPoint& report) {
  if (report.step || reports_carry_steps_) {
    reports_carry_steps_ = true;
    return report.step;
  }
  if (progress_) {
    return progress_->last;
  }
  if (reported_) {
    return reported_->last + 1;
  }
  // With no steps to go by, only the same first value again shows a start from nothing.
  const bool repeats_first = !earlier_.curve.empty() && earlier_.curve[0].value == report.value;
  return is_told_to_resume_ && !repeats_first ? earlier_.steps + 1 : 1;
}

void TrainingTracker::extend_curve(double step, double value) {
  record_.has_diverged = !std::isfinite(value);
  if (record_.has_diverged) {
    return;
  }
  if (record_.reports > 0 && !is_sampled(record_.reports)) {
    record_.curve.pop_back();
  }
  record_.curve.push_back({step, value});
  ++record_.reports;
}

double TrainingTracker::aggregate_with(double value) {
  if (!aggregate_) {
    return value;
  }
  if (aggregate_->kind != Aggregate::Kind::mean) {
    return aggregate_->prefers(value, record_.value()) ? value : record_.value();
  }
  if (!std::isfinite(value)) {
    return value;
  }
  std::vector<double>& window = record_.window;
  if (window.size() >= aggregate_->window) {
    window.erase(window.begin());
  }
  window.push_back(value);
  return std::reduce(window.begin(), window.end()) / static_cast<double>(window.size());
}

std::optional<StepSpan> TrainingTracker::span() const {
  const bool reports_each_step = !record_.curve.empty() && record_.curve[0].step <= 1;
  return reports_each_step || !progress_ ? reported_ : progress_;
}

}  // namespace sweepq
