#include "catalog/attempt_review.h"

#include <algorithm>

#include "catalog/catalog.h"
#include "engine/trial_kind.h"
#include "runner/resumption.h"
#include "runner/trial_metrics.h"

namespace sweepq {
namespace {

bool is_told_its_progress(const Recipe& recipe) {
  return std::ranges::any_of(recipe.templates(), [](const Template* text) {
    return std::ranges::any_of(text->placeholders, [](const Placeholder& placeholder) {
      return placeholder.name == "progress" || placeholder.name == "remaining";
    });
  });
}

bool is_told_to_resume(const Step& step, bool has_checkpoint) {
  if (step.recipe.checkpoint || step.recipe.finds_checkpoints()) {
    return has_checkpoint;
  }
  return goes_on(step) || step.has_done_condition() || is_told_its_progress(step.recipe);
}

/// It may have been started near the end of an allocation or an instance that others had used.
bool had_its_full_time(const Ticket& ticket, const Outcome& outcome) {
  const Duration full = step_on_target_of(ticket).context->step().traits.host_lifetime;
  return outcome.ended - outcome.started >=
         std::min(full, ticket.resources.time.value_or(full)) / 2;
}

}  // namespace

void hand_over(const Ticket& ticket) {
  const StepContext& context = *step_on_target_of(ticket).context;
  const Step& step = context.step();
  const Job job = job_of(ticket);
  const std::optional<Path> checkpoint = with_checkpoint(job, bindings_of(job)).checkpoint;
  Handover handover{.is_told_to_resume = is_told_to_resume(step, checkpoint.has_value()),
                    .checkpoint = checkpoint.value_or("")};
  for (const MetricSpec& metric : step.metrics) {
    if (step.progress && metric.name == step.progress->metric) {
      handover.counter = metric.name;
      handover.counter_pattern = metric.pattern;
    }
  }
  write_handover(context.workspace, ticket.attempt(), handover);
}

bool needs_review(AttemptId attempt, const Outcome& outcome) {
  return attempt.number > 1 || outcome.cause == Cause::time_limit;
}

AttemptEnded reviewed(const Ticket& ticket, AttemptEnded end) {
  Outcome& outcome = end.outcome;
  const Workspace& workspace = step_on_target_of(ticket).context->workspace;
  const AttemptId attempt = ticket.attempt();
  outcome.started_over = attempt.number > 1 && !resumes_earlier(workspace, attempt);
  outcome.repeated_earlier = outcome.cause == Cause::time_limit &&
                             repeats_earlier(workspace, attempt) &&
                             had_its_full_time(ticket, outcome);
  const MetricQuery& query = step_on_target_of(ticket).query;
  // A peak that nobody has asked for is only shown at the end, so it can wait until then.
  const bool goes_again = outcome.cause == Cause::preemption || outcome.cause == Cause::time_limit;
  if (attempt.number > 1 && !outcome.started_over &&
      (!query.aggregates.empty() || (query.best && !goes_again))) {
    end.metrics =
        extend_trial_metrics(workspace, attempt, query, step_on_target_of(ticket).metrics_key);
  }
  return end;
}

}  // namespace sweepq
