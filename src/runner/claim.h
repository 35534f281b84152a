#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/files.h"
#include "base/gpu.h"
#include "base/ids.h"
#include "base/processes.h"

namespace sweepq {

/// The version of the attempt folder's files. Supervisors outlive an upgrade, so a controller has
/// to read every version up to its own.
inline constexpr int attempt_protocol = 1;

/// The variable that marks a job's processes, wherever they move in the process tree.
inline constexpr const char* token_variable = "SWEEPQ_TOKEN";

/// Says who runs an attempt, and how to recognise the job's processes if that supervisor dies.
///
/// On disk it is a line of JSON, written before the job starts, and then a line with the pid of the
/// session's leader and a time by which that had started.
struct Claim {
  int protocol = attempt_protocol;
  std::string workspace;
  AttemptId attempt;
  ProcessIdentity supervisor;
  std::string token;
  TimePoint taken;
  Placement placement;
  std::vector<std::string> command;

  pid_t session = 0;
  std::uint64_t session_start_ticks = 0;
};

std::string first_line(const Claim& claim);
/// For a leader that has just been started, and not been reaped.
std::string session_line(pid_t leader);

/// Nothing if the text is damaged.
std::optional<Claim> parse_claim(std::string_view text);

/// An argument that marks a container's client and first process. Unlike a variable, it can be seen
/// by every user.
std::string token_argument(const Claim& claim);

/// The job's processes that live on this host, found without the supervisor's help.
std::vector<pid_t> find_survivors(const Claim& claim);

}  // namespace sweepq
