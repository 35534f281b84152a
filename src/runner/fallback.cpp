#include "runner/fallback.h"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/workspace.h"
#include "runner/checkpoints.h"
#include "runner/log_reader.h"

namespace sweepq {
namespace {

/// In the trial's folder. It names the folder where a checkpoint was last set aside.
constexpr const char* set_aside_record = ".checkpoint-set-aside";

/// What the end of a failed attempt's log says.
class LastErrors {
 public:
  explicit LastErrors(const Path& log) : tail_(visible_tail(log, tail_bytes)) {}

  /// As PyTorch, safetensors, pickle, json, zipfile, NumPy, HDF5 and XGBoost put it.
  bool tell_of_unreadable_file() const {
    static const RE2 sign(
        "PytorchStreamReader failed|UnpicklingError|EOFError|SafetensorError|JSONDecodeError|"
        "BadZipFile|No data left in file|truncated file|file signature not found|"
        "(?i:unexpected (EOF|end of)|(corrupt|broken|truncated|invalid|incomplete|bad)\\w* "
        "checkpoint|checkpoint.* (corrupt|broken|truncated|invalid|incomplete)|valid checkpoint)");
    return RE2::PartialMatch(tail_, sign);
  }

  /// `name` is the end of a path.
  bool blame(const Path& name) const {
    static const RE2 complaint(R"((?i)error|exception|can(not|'t)|could not|fail|corrupt|broken)");
    const RE2 mention("(^|[^\\w.-])" + RE2::QuoteMeta(name.native()) + "($|[^\\w-])");
    return std::ranges::any_of(split(tail_, '\n'), [&](std::string_view line) {
      const re2::StringPiece text(line.data(), line.size());
      return RE2::PartialMatch(text, mention) && RE2::PartialMatch(text, complaint);
    });
  }

 private:
  static constexpr std::size_t tail_bytes = 16384;

  std::string tail_;
};

std::optional<Path> broken_in_trial_dir(const AttemptRequest& request, TimePoint started,
                                        const LastErrors& errors) {
  const std::vector<Path> all = own_checkpoints(request);
  const auto newest = std::ranges::max_element(
      all, {}, [](const Path& one) { return std::pair(last_change_of(one), one); });
  if (newest == all.end() || last_change_of(*newest) >= started) {
    return std::nullopt;
  }
  const Integrity integrity = integrity_of(*newest);
  const bool is_suspected = errors.tell_of_unreadable_file() || errors.blame(newest->filename());
  const bool is_broken =
      integrity == Integrity::cut_off || (integrity == Integrity::unknown && is_suspected);
  return is_broken ? std::optional(*newest) : std::nullopt;
}

/// Here it could be an input or another trial's, so both the files and the error must point to it,
/// and it must date from this trial's earlier attempts.
std::optional<Path> broken_elsewhere(const AttemptRequest& request, TimePoint started,
                                     const LastErrors& errors) {
  const Path first_claim =
      AttemptFolder(Workspace(request.workspace).attempt_dir({request.attempt.trial, 1}))
          .claim_file();
  if (!path_exists(first_claim)) {
    return std::nullopt;
  }
  std::optional<Path> cut_off;
  for (const Path& checkpoint : checkpoints_elsewhere(request)) {
    const TimePoint changed = last_change_of(checkpoint);
    if (changed < last_change_of(first_claim) || changed >= started || is_superseded(checkpoint)) {
      continue;
    }
    const Integrity integrity = integrity_of(checkpoint);
    const Path name = is_inside(checkpoint, request.workdir)
                          ? checkpoint.lexically_relative(request.workdir)
                          : checkpoint;
    if (integrity != Integrity::whole && errors.blame(name)) {
      return checkpoint;
    }
    if (!cut_off && integrity == Integrity::cut_off && errors.tell_of_unreadable_file()) {
      cut_off = checkpoint;
    }
  }
  return cut_off;
}

}  // namespace

bool set_aside(const Path& checkpoint, std::string_view why, const AttemptRequest& request,
               const AttemptFolder& folder, Outcome& outcome) {
  const std::string name = checkpoint.filename();
  const auto place_for = [&](const Path& path) {
    return path.parent_path() /
           fmt::format(".{}.broken-{}", path.filename().native(), request.attempt.number);
  };
  const Path place = place_for(checkpoint);
  const Path trial_dir = trial_dir_of(request);
  try {
    if (path_exists(place)) {
      return false;  // From an earlier run of a requeued job.
    }
    fs::rename(checkpoint, place);
    // With this left behind, Keras would skip the epochs that it names, and train a new model.
    const Path keras_progress = checkpoint.parent_path() / "training_metadata.json";
    if (name == "latest.weights.h5" && path_exists(keras_progress)) {
      fs::rename(keras_progress, place_for(keras_progress));
    }
    replace_file(trial_dir / set_aside_record,
                 checkpoint.parent_path().lexically_relative(trial_dir).native());
  } catch (const std::runtime_error&) {
    return false;
  }
  folder.add_to_log(fmt::format("{} {}, and is now {}", name, why, place.native()));
  outcome.detail += fmt::format("{}{} {}", outcome.detail.empty() ? "" : "; ", name, why);
  return true;
}

void fall_back_if_checkpoint_is_broken(const AttemptRequest& request, const AttemptFolder& folder,
                                       Outcome& outcome) {
  if (!has_run_before(request)) {
    return;
  }
  try {
    const LastErrors errors(folder.log());
    std::optional<Path> broken = broken_in_trial_dir(request, outcome.started, errors);
    if (!broken && own_checkpoints(request).empty()) {
      broken = broken_elsewhere(request, outcome.started, errors);
    }
    outcome.met_broken_checkpoint =
        broken && set_aside(*broken, "is broken", request, folder, outcome);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): see below.
    // What cannot be read is not known to be broken, so this is a failure like any other.
  }
}

bool has_lost_checkpoints(const Path& trial_dir) {
  const std::optional<std::string> folder = read_if_exists(trial_dir / set_aside_record);
  return folder && find_checkpoints(trial_dir / *folder).empty();
}

}  // namespace sweepq
