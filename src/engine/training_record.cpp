#include "engine/training_record.h"

#include <cmath>

#include "base/json.h"
#include "engine/training_tracker.h"
#include "engine/trial_kind.h"
#include "search/auto_search.h"
#include "search/population.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(CurveSample, step, value)
SWEEPQ_JSON_FIELDS(TrainingRecord, metric, curve, reports, window, has_diverged, steps, steps_spent,
                   first_step, counts_from_zero, was_stopped, resumes, restarts, launch_seconds)

namespace {

/// For a trial that ran before its step followed training, or under another objective.
TrainingRecord training_shown_by(const Metrics& metrics, const Step& step) {
  TrainingTracker tracker(step, {}, /*is_told_to_resume=*/false);
  if (const std::optional<TrialProgress> progress = progress_in(metrics, step);
      progress && step.progress) {
    tracker.note_progress({progress->done, progress->done});
  }
  for (const CurveSample& sample : metrics.curve) {
    tracker.add_report({sample.step, sample.value});
  }
  return tracker.record();
}

}  // namespace

double TrainingRecord::value() const {
  return curve.empty() || has_diverged ? NAN : curve.back().value;
}

std::string encode_training(const TrainingRecord& record) {
  return to_text(record);
}

TrainingRecord decode_training(std::string_view text, const Metrics& metrics, const Step& step) {
  const std::optional<TrainingRecord> stored =
      text.empty() ? std::nullopt : parse_as<TrainingRecord>(text);
  if (stored && stored->metric == step.objective.value_or(Objective{}).metric) {
    return *stored;
  }
  TrainingRecord record = training_shown_by(metrics, step);
  if (stored) {
    record.steps_spent = stored->steps_spent;
  }
  return record;
}

std::optional<double> length_of(const Step& step, const Params& params) {
  return step.progress ? total_steps(step, params) : std::nullopt;
}

bool is_due(const Step& step, const TrainingRecord& record, std::optional<double> length) {
  if (step.is_population() && length) {
    const double reached = record.has_diverged ? record.steps : record.reach();
    return reached >=
               next_comparison(step.search, record.judged_step, *length).value_or(HUGE_VAL) &&
           is_worth_comparing(step.search, reached, *length);
  }
  return step.search.method == Search::Method::automatic &&
         (record.has_diverged || (record.reach() > record.judged_step &&
                                  AutoSearch::is_due(record.judged_step, record.reach(), length)));
}

}  // namespace sweepq
