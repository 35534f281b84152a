#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/gpu.h"
#include "base/ids.h"
#include "base/outcome.h"
#include "model/trial_state.h"
#include "spec/value.h"

// Trials and attempts, as they are stored, sent and ranked.

namespace sweepq {

enum class ExperimentId : std::int64_t {};
enum class DefinitionId : std::int64_t {};

/// The code that an attempt ran with: a hash of each file, by its path from the project, and of
/// each variable that it reads, by `$NAME`.
using CodeHashes = std::map<std::string, std::string>;

/// Names a set of `CodeHashes` in the store. Zero if none was recorded.
enum class CodeId : std::int64_t {};

/// The versions of the code in one table.
struct CodeVersions {
  /// "v1" for the oldest, and so on.
  std::map<CodeId, std::string> labels;
  /// The files and variables in which they differ.
  std::string difference;
};
SWEEPQ_JSON(CodeVersions);

/// A trial as one experiment sees it.
struct TrialRow {
  TrialId trial{};
  std::int64_t position = 0;
  DefinitionId definition{};
  TrialState state = TrialState::waiting;
  /// Encoded.
  std::string params;
  Metrics metrics;
  std::uint64_t metrics_key = 0;
  /// Counting one that is under way.
  int attempts = 0;
  std::optional<int> exit_code;
  double seconds = 0;
  std::string note;
  /// The reconciler keeps it from being launched, and the note says why.
  bool is_withheld = false;
  /// It had succeeded before its experiment was last run.
  bool was_reused = false;
  /// The latest `run` asked for it.
  bool is_current = false;
  /// That of its last attempt.
  CodeId code{};
  /// An input that had changed by the time it ran, if any.
  std::string changed_input;
  /// `failed` or `stopped`, if this is the old result and that is what became of its replacement.
  std::optional<TrialState> replacement;
  /// Its encoded origin, if that names a parent.
  std::string ancestry;
};
SWEEPQ_JSON(TrialRow);

/// A `Member`, with its values still encoded.
struct MemberRow {
  TrialId trial{};
  std::string params;
  std::string origin;
  TrialState state = TrialState::waiting;
  bool is_provisional = false;
  TrialState outcome = TrialState::waiting;
  std::optional<TimePoint> began;
  /// Those that have ended.
  int attempts = 0;
  Metrics metrics;
  double seconds = 0;
  std::string training;
  std::optional<TrialState> ends_as;
  bool is_spared = false;
};
SWEEPQ_JSON(MemberRow);

/// Most trials have none, and then it takes no room.
std::string encode_origin(const Params& origin);
Params decode_origin(std::string_view encoded);

struct AttemptRow {
  int number = 0;
  TimePoint launched;
  Placement placement;
  std::string code;
  std::optional<Outcome> outcome;
  std::string note;
};
SWEEPQ_JSON(AttemptRow);

/// Where and when an attempt ran, and for whom.
struct AttemptEntry {
  AttemptId attempt;
  std::string experiment;
  std::string step;
  Placement placement;
  TimePoint started;
  /// Nothing while it is under way.
  std::optional<TimePoint> ended;
  Cause cause = Cause::exit;
  std::optional<int> exit_code;
};

/// None, if the text is damaged.
Metrics decode_metrics(std::string_view text);

/// The id under which a replacement that did not succeed keeps its logs and files.
TrialId failed_replacement_of(TrialId trial);

}  // namespace sweepq
