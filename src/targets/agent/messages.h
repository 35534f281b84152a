#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/outcome.h"
#include "targets/job.h"

// What a controller and an agent say to each other. Each message is a line of JSON that has its
// `kind` beside its fields.
//
// Over SSH both ends are the same build. But the agent in an allocation may outlive an upgrade, and
// launch requests are also stored, so the keys of what those use must stay.

namespace sweepq::remote {

// Requests that every agent takes

/// One attempt, as it is handed to another machine.
struct LaunchRequest {
  /// The token of its StepContext.
  std::string work;
  AttemptId attempt;
  /// Encoded.
  std::string params;
  Placement placement;
  /// Encoded.
  std::string origin = "{}";
  double progress = 0;
  NodeRole role;
  int fair_cpus = 0;
  /// Over SSH: until a rented host goes.
  std::optional<Duration> time_left;
  /// Over SSH: the trial has no files yet. Otherwise the FileSync has brought them.
  bool has_empty_folder = false;
};
struct StopRequest {
  /// Which call of the Target's it passes on. Each outweighs those before it.
  enum class Kind : std::uint8_t { withdraw, pull_back, preempt, stop };

  Kind how = Kind::stop;
  AttemptId attempt;
};
struct Measure {};

// Requests that only an SSH host takes

/// The files of an attempt's folder that are copied home as they grow. The log, which may be a
/// flood, waits for the others.
inline constexpr std::array followed_files{"claim", "metrics.jsonl", "logged.jsonl", "log"};

/// How much of each the controller has.
struct Received {
  AttemptId attempt;
  std::array<std::int64_t, followed_files.size()> bytes{};
};
/// Comes first. The agent refuses the attempts that it does not have, and ends those that are not
/// listed, which have been given up.
struct Attach {
  std::string remote_workspace;
  std::string target;
  std::vector<Received> attempts;
};
struct Ping {};
/// A StepContext, before the first launch request that names it.
struct Define {
  std::string token;
  std::string document;
  /// From the remote workspace if it is in a snapshot, and else as it is here.
  std::string folder;
  /// Those of `forward_env`, encoded, in hexadecimal.
  std::string variables;
};
/// Its end is on record at home, so the agent may forget it.
struct Release {
  AttemptId attempt;
  bool has_unfetched_files = false;
};
struct Acknowledge {
  std::int64_t output_bytes = 0;
};
/// As `Target::await_gpus`.
struct AwaitGpus {
  std::vector<std::string> uuids;
};
/// As `Target::want_hosts`. With no example, no trial waits any more.
struct Want {
  std::optional<LaunchRequest> example;
  int trials = 0;
};
/// Nothing else is requested until it is answered.
struct Tidy {};

using AgentRequest = std::variant<LaunchRequest, StopRequest, Measure, Attach, Ping, Define,
                                  Release, Acknowledge, AwaitGpus, Want, Tidy>;

// Replies that any agent may send. All but the first pass on a call of the TargetListener's.

struct Measured {
  HostReading reading;
};
struct Joined {
  std::string host;
  HostReading reading;
  Duration lifetime{};
  /// Both by the agent's clock, which may not be ours.
  TimePoint ends_at;
  TimePoint sent_at;
};
struct Left {
  std::string host;
};
struct Denied {
  TrialId trial{};
  std::string reason;
};
struct Moved {
  AttemptId attempt;
  Placement placement;
  bool is_running = false;
};
struct Vacated {
  AttemptId attempt;
};
struct Refused {
  AttemptId attempt;
  std::string reason;
  Duration pause{};
};
/// Over SSH it follows the last of the attempt's output.
struct Ended {
  AttemptId attempt;
  Outcome outcome;
  bool has_files = false;
  bool is_rejection = false;
};
struct Notice {
  std::string text;
};

// Replies that only an SSH host sends

struct Pong {};
/// What had been given up has gone.
struct Ready {
  HostReading reading;
};
struct Output {
  AttemptId attempt;
  /// In `followed_files`.
  std::size_t file = 0;
  std::int64_t offset = 0;
  /// In hexadecimal.
  std::string bytes;
};
/// Where the first node of an attempt awaits the others.
struct Gathering {
  AttemptId attempt;
  std::string address;
  int port = 0;
};
/// Why an attempt is not running yet, or, without one, why there is no host.
struct Waiting {
  std::optional<AttemptId> attempt;
  std::string reason;
};
struct Tidied {
  std::string remote_root;
  /// The snapshots in which trials have written.
  std::vector<std::string> written;
};

using AgentReply = std::variant<Measured, Joined, Left, Denied, Moved, Vacated, Refused, Ended,
                                Notice, Pong, Ready, Output, Gathering, Waiting, Tidied>;

std::string encode(const AgentRequest& request);
std::string encode(const AgentReply& reply);

/// Nothing for a line that is damaged, or of an unknown kind.
std::optional<AgentRequest> decode_agent_request(std::string_view line);
std::optional<AgentReply> decode_agent_reply(std::string_view line);

/// These two read what has been stored, and so do not look for a `kind`.
std::optional<LaunchRequest> decode_launch_request(std::string_view text);
std::optional<Define> decode_define(std::string_view text);

LaunchRequest launch_request_of(const Job& job);
Job job_of(const LaunchRequest& request, std::shared_ptr<const StepContext> context);

}  // namespace sweepq::remote
