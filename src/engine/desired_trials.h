#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/ticket.h"
#include "engine/training_record.h"
#include "spec/experiment.h"

// A step's desired trials are those that it should have, given all that is known now. For a
// deferred step it is worked out anew after each change, and the store is brought into line with
// it. So a crash, a retry and a second `run` need no logic of their own.

namespace sweepq {

class AutoSearch;

/// A trial that a step has, or once ran.
struct Member {
  TrialId id{};
  Params params;
  /// As it was when the trial was last launched.
  Params origin;
  TrialState state = TrialState::waiting;
  /// It is left from an earlier `run`, or is being withheld.
  bool is_provisional = false;
  /// How the trial itself stands, whatever this step has made of it since.
  TrialState outcome = TrialState::waiting;
  /// When its first attempt was launched.
  std::optional<TimePoint> began;
  /// Those that have ended.
  int attempts = 0;
  std::optional<double> objective;
  /// As in `Metrics`.
  std::vector<CurveSample> curve;
  /// If the step follows training. It covers the attempt that is under way.
  TrainingRecord training;
  /// What it is about to become, if it has been asked to stop.
  std::optional<TrialState> ends_as;
  /// The user has retried it, so it runs to its end.
  bool is_spared = false;
  /// If the step has several criteria, those of them that it has reported.
  Metrics criteria;
};

struct StepView {
  const Step* step = nullptr;
  std::vector<Member> members;
  /// More trials may come.
  bool is_open = false;
  /// It was stopped, or reached `max_failures`.
  bool is_cut_short = false;
  /// As in `DesiredTrials`.
  Params basis;
};

struct DesiredTrial {
  enum class Change : std::uint8_t { none, prune, pause, resume };

  TrialId id{};
  Params params;
  Params origin;
  /// If it must not be launched: `waiting`, `skipped` or `failed`, and why.
  std::optional<TrialState> withheld;
  std::string note;
  /// What is to happen to it now, for the reason in `note`. Saying it twice does no harm.
  Change change = Change::none;

  bool operator==(const DesiredTrial&) const = default;
};

struct DesiredTrials {
  std::vector<DesiredTrial> entries;
  /// Nothing can change it but a retry or another `run`.
  bool is_final = false;
  /// How many trials the search has yet to choose, as far as is known.
  std::int64_t to_come = 0;
  /// Hashes of all that the step's results depend on. Empty until the steps that it needs are done.
  Params basis;
  /// Why the search ended early, or the glob found nothing.
  std::string remark;
  /// The search is over, so a trial that is no entry must not start or go on.
  bool cancels = false;
  /// The budget is to be looked at again once running trials have spent this much more.
  std::optional<double> steps_left;
  std::optional<Duration> time_left;

  bool operator==(const DesiredTrials&) const = default;
};

/// The files that the desired trials depend on.
class ReconcilerFiles {
 public:
  virtual ~ReconcilerFiles() = default;

  /// The hash of each of a trial's `inputs`, by `input_name`. Throws if one cannot be read.
  virtual Params fingerprints(const Params& params) = 0;

  /// The matches of the step's glob that are whole, each with a text that changes if it is
  /// rewritten. `is_settled` if their writer has ended.
  virtual std::map<std::string, std::string> ready_items(const Params& borrowed,
                                                         const Params& origin, bool is_settled) = 0;

  /// Whether a trial that does not run has left something whole that a copy could go on from.
  virtual bool has_saved_work(const Member& member) = 0;

  /// A parameter for which such a trial has saved its parent's value and not its own, or nothing.
  virtual std::string restored_parameter(const Member& member) = 0;
};

inline std::string input_name(const std::string& path) {
  return "the input " + path;
}

struct Circumstances {
  std::string experiment;
  /// By name.
  std::map<std::string, StepView> earlier;
  /// How many of an adaptive search's trials may be waiting for a place.
  int room = 0;
  /// Under the view's basis.
  Duration time_used{};
  /// What `method: auto` keeps from round to round, if there is more than one.
  AutoSearch* auto_search = nullptr;
};

/// Whether the step takes a trial in this state as it is, and does not run it again.
bool is_result_for(TrialState state, const Step& step);

/// May take long, for a fit or for hashing. Throws if the step's own values are at fault.
DesiredTrials line_up(const StepView& view, const Circumstances& circumstances,
                      ReconcilerFiles& files);

/// "`command` changed" and the like. Empty if nothing has, or if there was nothing before.
std::string describe_changes(const Params& old_basis, const Params& new_basis);

}  // namespace sweepq
