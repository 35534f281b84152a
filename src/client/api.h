#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/views.h"
#include "store/code_records.h"
#include "store/rows.h"
#include "store/submission.h"

// The controller's socket API. A client sends one line and reads one line:
//
//   {"protocol": 4, "verb": "status", "request": {...}}
//   {"reply": {...}}  or  {"error": "what is wrong; what to do"}
//
// The objects have the fields of the structs below. Adding a field does not change the version.

namespace sweepq {

/// It rises when an older controller could not read what is submitted, which makes that one give
/// way.
inline constexpr int api_protocol = 4;

/// Who is asking. The controller may have been started by somebody in quite another setting.
struct Caller {
  /// As in /proc/PID/environ, in hexadecimal, since values need not be UTF-8.
  std::string environment;
  /// The personal config and the project's.
  std::vector<std::string> config_files;
};

struct StatusRequest {
  static constexpr std::string_view verb = "status";
  using Reply = StatusReply;
};

struct ResultsReply {
  Layout layout;
  /// Empty after the last page.
  std::vector<TrialRow> trials;
};
struct ResultsRequest {
  static constexpr std::string_view verb = "results";
  using Reply = ResultsReply;
  std::string experiment;
  /// By its place.
  std::size_t step = 0;
  std::int64_t after_position = 0;
};

struct StatesReply {
  std::vector<std::optional<TrialState>> states;
};
struct StatesRequest {
  static constexpr std::string_view verb = "states";
  using Reply = StatesReply;
  std::vector<TrialId> trials;
};

struct MembersReply {
  std::vector<MemberRow> members;
  /// Encoded.
  std::string basis = "{}";
  Duration time_used{};
};
/// Those of `trials` that are known. With none, all that the step has had.
struct MembersRequest {
  static constexpr std::string_view verb = "members";
  using Reply = MembersReply;
  std::string experiment;
  std::string step;
  std::vector<TrialId> trials;
};

struct CodeReply {
  std::vector<CodeRecord> code;
  std::vector<TrialCode> trials;
};
/// With nothing `outdated`: all the code that such a step has run with, and its reruns. Otherwise
/// the finished trials of that code.
struct CodeRequest {
  static constexpr std::string_view verb = "code";
  using Reply = CodeReply;
  std::string experiment;
  std::string step;
  std::uint64_t step_identity = 0;
  std::vector<CodeId> outdated;
};

struct TrialRequest {
  static constexpr std::string_view verb = "trial";
  using Reply = TrialReply;
  std::string prefix;
};

struct AttemptsReply {
  /// Empty after the last page.
  std::vector<AttemptEntry> attempts;
};
/// Every attempt in the workspace, by trial and number.
struct AttemptsRequest {
  static constexpr std::string_view verb = "attempts";
  using Reply = AttemptsReply;
  std::optional<AttemptId> after;
};

/// A waiting trial, standing for itself and for some of its neighbours in the order.
struct TrialSample {
  TrialId trial{};
  /// Encoded.
  std::string params;
  std::int64_t trials = 1;
  /// That its earlier attempts made.
  double progress = 0;
};

struct StepOutlook {
  std::int64_t id = 0;
  DefinitionRow definition;
  std::vector<TrialSample> waiting;
  /// Trials that the reconciler has yet to add, and encoded values that stand in for theirs.
  std::int64_t to_come = 0;
  std::string example;
};

/// What has been seen of a target, so that a forecast need not reach it.
struct KnownTarget {
  /// By name. The use of a GPU's memory is that of others only.
  std::map<std::string, HostReading> hosts;
  /// The hosts are there now, and not just remembered.
  bool is_up = false;
  /// Of ours, if it is a queue.
  int jobs_at_once = 0;
  /// From one trial's end to the start of the next in its place.
  Duration turnaround{};
};
SWEEPQ_JSON(KnownTarget);
using KnownTargets = std::map<std::string, KnownTarget>;

/// What a forecast starts from.
struct OutlookReply {
  std::vector<StepOutlook> steps;
  std::vector<LiveView> running;
  KnownTargets targets;
};
struct OutlookRequest {
  static constexpr std::string_view verb = "outlook";
  using Reply = OutlookReply;
};

struct SubmitRequest {
  static constexpr std::string_view verb = "submit";
  using Reply = Receipt;
  Caller caller;
  /// One for each step, after those that it needs.
  std::vector<DefinitionRow> definitions;
  bool force = false;
};

struct EditReply {
  std::int64_t trials = 0;
  /// The experiments that it touched.
  std::vector<std::string> experiments;
  /// If it was about single trials and no whole experiment, those trials.
  std::vector<TrialId> named_trials;
  /// The variables that a retry has with other values than its run had.
  std::vector<std::string> changed_variables;
  /// What there is to know about single trials that were stopped.
  std::vector<std::string> notes;
};

/// Lets the controller launch what is pending.
struct ResumeRequest {
  static constexpr std::string_view verb = "resume";
  using Reply = EditReply;
  Caller caller;
};

/// In these three, each name is an experiment's or a trial's, and none means everything.
struct StopRequest {
  static constexpr std::string_view verb = "stop";
  using Reply = EditReply;
  std::vector<std::string> names;
  /// Reply only once the processes have gone.
  bool wait = true;
};
struct RetryRequest {
  static constexpr std::string_view verb = "retry";
  using Reply = EditReply;
  Caller caller;
  std::vector<std::string> names;
  bool stopped_too = false;
  /// The caller's variables are not of the user's choosing, as with a click on the dashboard.
  bool borrows_variables = false;
};
struct CleanRequest {
  static constexpr std::string_view verb = "clean";
  using Reply = EditReply;
  std::vector<std::string> names;
  /// Say what would be deleted, and leave it.
  bool only_count = false;
};

/// The end of an attempt, or else a notice.
struct News {
  std::string notice;
  AttemptId attempt;
  std::string experiment;
  std::string step;
  std::string params;
  std::optional<Outcome> outcome;
  TrialState state = TrialState::waiting;
  std::string note;
  Metrics metrics;
};

/// How far a client has followed one controller. All zero at first.
struct Cursor {
  pid_t controller = 0;
  std::int64_t changes = 0;
  std::int64_t news = 0;
};

struct ProgressReply {
  Cursor cursor;
  Counts counts;
  /// Nothing is pending, and what was staged has been cleaned up.
  bool is_finished = false;
  /// If not, the client should send `resume`.
  bool is_awake = true;
  std::vector<LiveView> running;
  std::vector<News> news;
  std::string waiting_for;
  std::string trouble;
  std::optional<Forecast> forecast;
};
/// Answered as soon as something has changed since `cursor`, or after `patience`.
struct ProgressRequest {
  static constexpr std::string_view verb = "progress";
  using Reply = ProgressReply;
  std::vector<std::string> experiments;
  /// Count only these trials, if there are any.
  std::vector<TrialId> trials;
  Cursor cursor;
  Duration patience{};
};

using Request =
    std::variant<StatusRequest, ResultsRequest, StatesRequest, MembersRequest, TrialRequest,
                 AttemptsRequest, SubmitRequest, ResumeRequest, StopRequest, RetryRequest,
                 CleanRequest, ProgressRequest, OutlookRequest, CodeRequest>;
using Reply =
    std::variant<StatusReply, ResultsReply, StatesReply, MembersReply, TrialReply, AttemptsReply,
                 Receipt, EditReply, ProgressReply, OutlookReply, CodeReply>;

std::string encode_request(const Request& request);

/// Throws Error for a line that is malformed or of another version.
Request decode_api_request(std::string_view line);

std::string encode_reply(const Reply& reply);
std::string encode_error(std::string_view message);

/// Throws the Error that the line carries, if it does.
Reply decode_reply(const Request& request, std::string_view line);

}  // namespace sweepq
