#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/enum_names.h"
#include "base/json_fwd.h"
#include "base/metrics.h"

namespace sweepq {

/// What ended an attempt.
enum class Cause : std::uint8_t {
  exit,        // The command itself, or it could not start.
  timeout,     // `timeout`.
  stall,       // `stall`.
  time_limit,  // The end of its allocation.
  preemption,  // The system wanted its place back.
  stop,        // The user.
  loss,        // Its supervisor or its machine died.
  full_disk,   // It failed while the workspace could not be written.
  collision,   // It was about to use another trial's files as its own.
};
inline constexpr auto cause_names =
    name_values<Cause>("exit", "timeout", "stall", "time_limit", "preemption", "stop", "loss",
                       "full_disk", "collision");
SWEEPQ_JSON(Cause);

/// What an attempt had written at its end. Another host's view of those files may lag behind.
struct OutputSizes {
  std::int64_t log = 0;
  std::int64_t metrics = 0;
  std::int64_t logged = 0;
  /// Of `metrics.json`, which may be written anew at the same size.
  std::uint64_t summary_hash = 0;
};

/// How an attempt ended. What follows from that is the engine's to say.
struct Outcome {
  Cause cause = Cause::exit;
  std::optional<int> exit_code;
  TimePoint started;
  TimePoint ended;
  /// `done_when` held afterwards.
  bool done = false;
  bool ran_out_of_gpu_memory = false;
  /// It failed because it could not start a process or a thread.
  bool ran_out_of_processes = false;
  /// It failed on a broken checkpoint, which the next attempt will not find.
  bool met_broken_checkpoint = false;
  /// The UUID of one of its GPUs that turned out to be faulty, for which it counts as lost.
  std::string faulty_gpu;
  /// How often its queue took its place away and started it again.
  int requeues = 0;
  std::string detail;
  /// The controller adds these two. It did not resume from the attempt before it; and both reached
  /// the time limit at the same work.
  bool started_over = false;
  bool repeated_earlier = false;
  /// Only from a node of a cluster.
  std::optional<OutputSizes> output;
};
SWEEPQ_JSON(Outcome);

/// "exit code 3", "timed out" and so on.
std::string describe(const Outcome& outcome);

}  // namespace sweepq
