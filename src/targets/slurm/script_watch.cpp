#include "targets/slurm/script_watch.h"

#include <algorithm>
#include <csignal>

#include "base/units.h"
#include "runner/folder.h"
#include "targets/slurm/ending_watch.h"
#include "targets/slurm/endings.h"
#include "targets/slurm/script.h"

namespace sweepq {

ScriptWatch::ScriptWatch(const Job& job, ScriptJob script)
    : script_(std::move(script)),
      log_(AttemptFolder(job.context->workspace.attempt_dir(job.attempt)).log()),
      timeout_(job.context->step().limits.timeout) {}

void ScriptWatch::note(const Job& job, const JobRow& row) {
  if (row.state != "RUNNING") {
    running_.reset();
  } else if (!running_) {
    running_.emplace();
    silent_.restart();
    started_ = started_.value_or(wall_time());
    script_log_.emplace(job, script_, row).link();
  }
}

bool ScriptWatch::has_passed_a_limit() {
  if (!running_ || cause_) {
    return false;
  }
  if (!path_exists(log_)) {
    // Slurm may not have made the file when the job was first seen to run.
    script_log_.value().link();
  }
  if (timeout_ && running_->elapsed() >= *timeout_) {
    cause_ = Cause::timeout;
  } else if (has_stalled()) {
    cause_ = Cause::stall;
  }
  return cause_.has_value();
}

bool ScriptWatch::has_stalled() {
  if (!script_.stall) {
    return false;
  }
  const bool seems_stalled = silent_.elapsed() >= *script_.stall;
  const std::optional<std::int64_t> size =
      script_log_.value().size(/*must_be_fresh=*/seems_stalled);
  const std::int64_t bytes = size.value_or(0);
  // The node may still be setting the job up, or this host may remember that the log was absent.
  const bool may_yet_show = !size && running_.value().elapsed() < longest_caching;
  // A job with a life of its own may load data for an hour before its first line.
  const bool may_be_loading = bytes == 0 && script_.has_own_life;
  if (std::exchange(bytes_, bytes) != bytes || may_yet_show || may_be_loading) {
    silent_.restart();
    return false;
  }
  return seems_stalled;
}

bool ScriptWatch::sees_log(const Job& job, const JobRow& row) const {
  ScriptLog(job, script_, row).link();
  std::error_code absent;
  return fs::exists(log_, absent);
}

bool ScriptWatch::has_tested_files_before(const Job& job) const {
  return (script_.has_own_life || job.attempt.number > 1) &&
         std::ranges::any_of(script_.done_when, [](const Condition& condition) {
           return condition.kind != Condition::Kind::log;
         });
}

Outcome ScriptWatch::conclude(const Job& job, const JobRow& row, bool stopped) const {
  const ScriptLog script_log(job, script_, row);
  script_log.link();
  Outcome outcome = outcome_by_slurm(row, stopped);
  outcome.started = started_.value_or(outcome.ended);
  // It may have ended by itself since the last look at the queue, before we could cancel it.
  const bool ended_first =
      job.context->step().limits.signal == SIGTERM && outcome.cause == Cause::exit;
  if (cause_ && !stopped && !ended_first) {
    outcome.cause = *cause_;
    outcome.detail = *cause_ == Cause::stall
                         ? "no output for " + format_duration(script_.stall.value_or(0ms))
                         : "";
  } else if (outcome.cause == Cause::stop && !stopped && script_.has_own_life &&
             !script_.done_when.empty()) {
    outcome.cause = Cause::preemption;  // Its users cancel a job to have it submitted afresh.
  } else if (!row.has_ended() && !stopped && script_.done_when.empty() &&
             (started_ || script_log.may_exist())) {
    // It may well have finished, so to run it again for free could do its work twice.
    outcome.cause = Cause::exit;
    outcome.detail += std::string("; give `") +
                      (script_.has_own_life ? "termination_str" : "done_when") +
                      "`, so that sweepq can tell without Slurm";
  }
  outcome.done = script_.done_when.empty() ? script_.has_own_life && outcome.cause == Cause::exit &&
                                                 outcome.exit_code == 0
                                           : is_done(job, script_, log_);
  return outcome;
}

}  // namespace sweepq
