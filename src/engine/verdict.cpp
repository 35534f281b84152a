#include "engine/verdict.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/job_list.h"

namespace sweepq {
namespace {

using Reason = Verdict::Reason;

/// One repeat may be a slow start, or an attempt that just missed its checkpoint.
constexpr int most_repeats = 2;

Duration back_off(int failures) {
  return std::min<Duration>(500ms * (1 << std::clamp(failures, 0, 10)), 60s);
}

/// Null unless the trial is among them. One that has left its config fails to launch, and is
/// judged.
const JobList* listed_jobs_with(const Ticket& ticket) {
  const JobList* jobs = ticket.constraints->jobs.get();
  return jobs != nullptr && jobs->has(ticket.trial) ? jobs : nullptr;
}

/// A listed job is submitted at most once in each interval, as under the tool that it comes from.
Duration rest_of_check_interval(const Ticket& ticket, const Outcome& outcome) {
  const JobList* jobs = listed_jobs_with(ticket);
  // A job that is cancelled once is wanted back at once. One that cancels itself is not.
  const bool is_paced = outcome.cause == Cause::exit || outcome.cause == Cause::timeout ||
                        (outcome.cause == Cause::preemption && ticket.history.attempts > 0);
  if (jobs == nullptr || !is_paced) {
    return {};
  }
  const bool has_run = outcome.started != TimePoint{} && outcome.ended > outcome.started;
  const Duration run =
      has_run ? std::chrono::floor<Duration>(outcome.ended - outcome.started) : 0ms;
  return std::clamp<Duration>(jobs->check_interval(jobs->index_of(ticket.trial)) - run, 0ms,
                              longest_delay);
}

/// What the user's own file calls the trial's sign of success.
std::string_view name_of_done_condition(const Ticket& ticket) {
  const JobList* jobs = listed_jobs_with(ticket);
  if (jobs == nullptr) {
    return "done_when";
  }
  const std::string_view keys = jobs->done_keys(jobs->index_of(ticket.trial));
  return keys.empty() ? "an exit code of 0" : keys;
}

std::string not_done_yet(const Ticket& ticket) {
  return fmt::format("it goes again, since {} {} yet", name_of_done_condition(ticket),
                     ticket.constraints->jobs ? "has not shown it to be done" : "does not hold");
}

std::string no_progress(const Ticket& ticket) {
  const bool is_listed_job = ticket.constraints->jobs != nullptr;
  return fmt::format(
      "it makes no progress: {} attempts in a row did the same work; raise {}, or have it save a "
      "checkpoint within that time and resume from it{}",
      most_repeats + 1, is_listed_job ? "--time in the template" : "resources.time",
      is_listed_job ? "" : " (see `resume_args`)");
}

std::string out_of_attempts(const Ticket& ticket) {
  const Constraints& constraints = *ticket.constraints;
  const std::string attempts = count_of(constraints.limits.max_attempts, "attempt");
  if (constraints.jobs) {
    return fmt::format(
        "{} has not shown it to be done after {}; `sweepq retry` allows as many again",
        name_of_done_condition(ticket), attempts);
  }
  return fmt::format(
      "{} after {}, which is max_attempts; raise that if it is making progress",
      constraints.has_done_condition ? "done_when still does not hold" : "it is still not done",
      attempts);
}

std::string note_for(const Verdict& verdict, const Ticket& ticket) {
  const Constraints& constraints = *ticket.constraints;
  const int retries = constraints.limits.retries;
  switch (verdict.reason) {
    case Reason::retry:
      return fmt::format("it goes again as retry {} of {}", verdict.history.retries_used, retries);
    case Reason::no_retry_left:
      return retries == 0 ? "" : fmt::format("no retry is left of {}", retries);
    case Reason::not_done_yet:
      return not_done_yet(ticket);
    case Reason::no_progress:
      return no_progress(ticket);
    case Reason::out_of_attempts:
      return out_of_attempts(ticket);
    case Reason::needs_gpu_to_itself:
      return "it goes again with the GPU to itself, which costs no retry";
    case Reason::broken_checkpoint:
      return "it goes again without that checkpoint, which costs no retry";
    case Reason::out_of_processes:
      return "it could not start a process or thread, and goes again, which costs no retry";
    case Reason::collision:
    case Reason::interrupted:
      return "it goes again, which costs no retry";
    case Reason::start_condition_is_false:
      return constraints.jobs ? "start_condition_cmd has not printed 1 yet"
                              : "start_when does not hold yet";
    case Reason::too_many_deferrals:
      return fmt::format("its start condition said no {}",
                         count_of(constraints.limits.max_deferrals.value_or(0), "time"));
    case Reason::done_already:
      return "its done condition held already";
    default:
      return {};
  }
}

bool shares_a_gpu(const Ticket& ticket) {
  const Resources& resources = ticket.resources;
  return !ticket.history.needs_gpu_to_itself &&
         (resources.gpu_memory_mib > 0 || (resources.gpus > 0 && resources.gpus < 1));
}

bool has_succeeded(const Ticket& ticket, const Outcome& outcome) {
  if (ticket.constraints->has_done_condition) {
    return outcome.done;
  }
  return outcome.cause == Cause::exit && outcome.exit_code == 0;
}

/// For an attempt that failed or timed out.
void charge_failure(const Ticket& ticket, const Outcome& outcome, Verdict& verdict) {
  if (outcome.ran_out_of_gpu_memory && shares_a_gpu(ticket)) {
    verdict.history.needs_gpu_to_itself = true;
    verdict.reason = Reason::needs_gpu_to_itself;
    return;
  }
  if (outcome.met_broken_checkpoint) {
    verdict.reason = Reason::broken_checkpoint;
    return;
  }
  // Other trials may have used them up. If it keeps happening, the trial needs too many itself.
  constexpr int most_excused = 5;
  if (outcome.ran_out_of_processes && verdict.history.launches <= most_excused) {
    verdict.delay = back_off(verdict.history.launches - 1);
    verdict.reason = Reason::out_of_processes;
    return;
  }
  const int used = ++verdict.history.retries_used;
  if (ticket.constraints->has_done_condition) {
    verdict.delay = back_off(used);
    verdict.reason = Reason::not_done_yet;
  } else if (used <= ticket.constraints->limits.retries) {
    verdict.delay = back_off(used);
    verdict.reason = Reason::retry;
  } else {
    verdict.state = TrialState::failed;
    verdict.reason = Reason::no_retry_left;
  }
}

}  // namespace

Verdict judge(const Ticket& ticket, const Outcome& outcome) {
  Verdict verdict{.history = ticket.history};
  ++verdict.history.attempts;
  ++verdict.history.launches;
  verdict.history.deferrals = 0;
  verdict.history.repeats = outcome.repeated_earlier ? verdict.history.repeats + 1 : 0;

  if (has_succeeded(ticket, outcome)) {
    verdict.state = TrialState::succeeded;
  } else if (outcome.cause == Cause::stop) {
    verdict.state = TrialState::stopped;
  } else if (outcome.cause == Cause::exit && outcome.exit_code == 0) {
    verdict.reason = Reason::not_done_yet;
  } else if (outcome.cause == Cause::exit || outcome.cause == Cause::timeout) {
    charge_failure(ticket, outcome, verdict);
  } else if (outcome.cause == Cause::collision) {
    --verdict.history.launches;
    verdict.reason = Reason::collision;
  } else if (verdict.history.repeats >= most_repeats) {
    verdict.state = TrialState::failed;
    verdict.reason = Reason::no_progress;
  } else {
    verdict.reason = Reason::interrupted;
  }

  const int most = ticket.constraints->limits.max_attempts;
  if (verdict.state == TrialState::waiting && verdict.history.launches >= most) {
    verdict.state = TrialState::failed;
    verdict.reason = Reason::out_of_attempts;
  }
  verdict.note = note_for(verdict, ticket);
  if (const Duration rest = rest_of_check_interval(ticket, outcome);
      verdict.state == TrialState::waiting && rest > verdict.delay) {
    verdict.delay = rest;
    verdict.note += "; check_interval_secs puts it off for " + format_duration(rest);
  }
  return verdict;
}

Verdict defer(const Ticket& ticket, std::optional<Duration> interval) {
  Verdict verdict{.history = ticket.history, .reason = Reason::start_condition_is_false};
  // Soon at first, and rarely for a wait of hours.
  const Duration growing = std::min<Duration>(1s + 100ms * verdict.history.deferrals++, 30s);
  verdict.delay = std::min(interval.value_or(growing), longest_delay);
  if (const auto most = ticket.constraints->limits.max_deferrals;
      most && verdict.history.deferrals >= *most) {
    verdict.state = TrialState::skipped;
    verdict.reason = Reason::too_many_deferrals;
  }
  verdict.note = note_for(verdict, ticket);
  return verdict;
}

Verdict skip_as_done(const Ticket& ticket) {
  Verdict verdict{
      .state = TrialState::succeeded, .history = ticket.history, .reason = Reason::done_already};
  verdict.note = note_for(verdict, ticket);
  return verdict;
}

}  // namespace sweepq
