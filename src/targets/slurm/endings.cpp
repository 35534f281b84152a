#include "targets/slurm/endings.h"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "base/text.h"
#include "runner/log_reader.h"

namespace sweepq {
namespace {

/// Of all the runs of a requeued job.
Duration time_in_earlier_runs(const AttemptFolder& latest) {
  Duration total{};
  for (int run = 0; run < latest.requeues(); ++run) {
    if (const std::optional<Outcome> earlier = AttemptFolder(latest.path(), run).read_exit()) {
      total += earlier->ended - earlier->started;
    }
  }
  return total;
}

void add_slurms_account(Outcome& recorded, const Outcome& slurms, const JobRow& row) {
  const bool was_interrupted = recorded.cause == Cause::preemption || recorded.cause == Cause::exit;
  // Slurm signals the job's processes and its supervisor together, so the job may have answered
  // before the supervisor knew.
  const bool slurm_ended_it =
      slurms.cause == Cause::time_limit || slurms.cause == Cause::preemption ||
      (slurms.cause == Cause::stop && (recorded.cause != Cause::exit || recorded.exit_code != 0));
  if (was_interrupted && slurm_ended_it) {
    recorded.cause = slurms.cause;
    recorded.detail = slurms.detail;
  } else if (row.state == "OUT_OF_MEMORY" && recorded.exit_code != 0) {
    recorded.detail = slurms.detail;
  }
}

}  // namespace

Outcome outcome_by_slurm(const JobRow& row, bool stopped) {
  const TimePoint now = wall_time();
  Outcome outcome{.started = now, .ended = now, .requeues = row.requeues};
  const std::string job = "Slurm job " + row.full_id();
  if (row.state == "COMPLETED") {
    outcome.exit_code = row.exit_code.value_or(0);
  } else if (stopped) {
    outcome.cause = Cause::stop;
  } else if (row.state == "CANCELLED") {
    outcome.cause = Cause::stop;
    outcome.detail = job + " was cancelled from outside";
  } else if (row.state == "TIMEOUT") {
    outcome.cause = Cause::time_limit;
  } else if (row.state == "PREEMPTED") {
    outcome.cause = Cause::preemption;
  } else if (row.state == "NODE_FAIL" || row.state == "BOOT_FAIL") {
    outcome.cause = Cause::loss;
    outcome.detail = "the node of " + job + " failed";
  } else if (!row.has_ended()) {
    outcome.cause = Cause::loss;
    outcome.detail = job + " left the queue with no record of its end";
  } else {
    outcome.exit_code = row.exit_code == 0 ? std::nullopt : row.exit_code;
    if (row.state == "OUT_OF_MEMORY") {
      outcome.exit_code = 128 + SIGKILL;
      outcome.detail = job + " ran out of memory";
    } else if (!row.reason.empty() && row.reason != "NonZeroExitCode" && row.reason != "None") {
      outcome.detail = fmt::format("{} ended as {} ({})", job, row.state, row.reason);
    }
  }
  return outcome;
}

Outcome outcome_of_supervised(const AttemptFolder& folder, const JobRow& row, bool stopped,
                              const Path& slurm_output) {
  const AttemptFolder run = folder.latest_run();
  const std::optional<Claim> claim = run.read_claim();
  const std::optional<Outcome> recorded = run.read_exit();
  Outcome outcome = outcome_by_slurm(row, stopped);
  if (recorded) {
    const Outcome slurms = std::exchange(outcome, *recorded);
    add_slurms_account(outcome, slurms, row);
  } else if (claim) {
    outcome.started = claim->taken;
    if (outcome.cause == Cause::exit && row.state != "OUT_OF_MEMORY") {
      outcome = {.cause = Cause::loss,
                 .started = claim->taken,
                 .ended = outcome.ended,
                 .detail = "its supervisor died"};
    }
  } else if (outcome.cause == Cause::exit) {
    // Even a job that Slurm calls complete has not run its trial.
    outcome.exit_code = outcome.exit_code == 0 ? std::nullopt : outcome.exit_code;
    std::vector<std::string> clues = last_lines(slurm_output, 2);
    if (clues.empty()) {
      clues.emplace_back("check that the nodes can see the workspace");
    }
    outcome.detail = fmt::format("Slurm job {} never started the trial ({}): {}", row.full_id(),
                                 row.reason, join(clues, " "));
  }
  outcome.requeues = std::max(row.requeues, run.requeues());
  outcome.started -= time_in_earlier_runs(run);
  return outcome;
}

}  // namespace sweepq
