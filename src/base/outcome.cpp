#include "base/outcome.h"

#include <csignal>

#include <fmt/format.h>

#include "base/json.h"

namespace sweepq {
namespace {

std::string describe_exit(int code) {
  switch (code - 128) {
    case SIGKILL:
      return "exit code 137 (killed, perhaps for lack of memory)";
    case SIGSEGV:
      return "exit code 139 (segmentation fault)";
    default:
      return fmt::format("exit code {}", code);
  }
}

std::string describe_cause(const Outcome& outcome) {
  switch (outcome.cause) {
    case Cause::exit:
      return outcome.exit_code ? describe_exit(*outcome.exit_code) : "no exit code";
    case Cause::timeout:
      return "timed out";
    case Cause::stall:
      return "stalled";
    case Cause::time_limit:
      return "reached its time limit";
    case Cause::preemption:
      return "preempted";
    case Cause::stop:
      return "stopped";
    case Cause::loss:
      return "lost";
    case Cause::full_disk:
      return "failed while the disk was full";
    case Cause::collision:
      return "collided with another trial";
  }
  return {};
}

}  // namespace

SWEEPQ_JSON_NAMES(Cause, cause_names)
SWEEPQ_JSON_FIELDS(OutputSizes, log, metrics, logged, summary_hash)
SWEEPQ_SPARSE_JSON_FIELDS(Outcome, faulty_gpu, output, cause, exit_code, started, ended, done,
                          ran_out_of_gpu_memory, ran_out_of_processes, met_broken_checkpoint,
                          requeues, detail, started_over, repeated_earlier)

std::string describe(const Outcome& outcome) {
  std::string text = describe_cause(outcome);
  if (outcome.ran_out_of_gpu_memory) {
    text += ", out of GPU memory";
  }
  return outcome.detail.empty() ? text : text + ": " + outcome.detail;
}

}  // namespace sweepq
