#include "results/reasons.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "code/code_hashes.h"

namespace sweepq {
namespace {

std::string reason_for_waiting(const TrialReply& trial, bool has_controller) {
  if (!has_controller) {
    return "no controller is running; `sweepq resume` goes on with it";
  }
  if (!trial.waiting_for.empty()) {
    return trial.waiting_for;
  }
  if (trial.due && *trial.due > wall_time()) {
    return fmt::format("{} (next try in {})", trial.row.note,
                       format_duration(*trial.due - wall_time()));
  }
  return trial.row.note.empty() ? "earlier trials go first" : trial.row.note;
}

}  // namespace

std::string reason_of(const TrialReply& trial, bool has_controller) {
  const TrialRow& row = trial.row;
  const std::optional<Outcome> last =
      trial.attempts.empty() ? std::nullopt : trial.attempts.back().outcome;
  if (row.replacement == TrialState::failed) {
    return fmt::format("this is its old result, since its replacement failed; see `sweepq why {}`",
                       short_name(failed_replacement_of(row.trial)));
  }
  if (row.replacement) {
    return "this is its old result, since its replacement was stopped";
  }
  switch (row.state) {
    case TrialState::waiting:
    case TrialState::queued:
      return reason_for_waiting(trial, has_controller);
    case TrialState::running:
      return fmt::format("attempt {} is under way", row.attempts);
    case TrialState::succeeded:
      if (row.was_reused) {
        return trial.origin.empty() ? "its result is reused, since the same command had already "
                                      "run with these values"
                                    : "its result is reused, since its command, values, version, "
                                      "inputs and the trials that it needs are unchanged";
      }
      if (!last) {
        return row.note;
      }
      return fmt::format("{}{}",
                         last->done ? "its done condition holds" : "its command exited with 0",
                         trial.change.empty() ? "" : "; it ran anew because " + trial.change);
    case TrialState::pruned:
    case TrialState::paused:
      return row.note;
    case TrialState::stopped:
      if (trial.experiments.empty()) {
        return "it was removed from its experiment";
      }
      return row.note.empty() ? "it was asked to stop" : row.note;
    default:
      return !last ? row.note : describe(*last) + (row.note.empty() ? "" : "; " + row.note);
  }
}

Setbacks count_setbacks(const TrialReply& trial) {
  Setbacks setbacks;
  for (const AttemptRow& attempt : trial.attempts) {
    if (!attempt.outcome) {
      continue;
    }
    setbacks.preemptions += attempt.outcome->requeues;
    switch (attempt.outcome->cause) {
      case Cause::exit:
        setbacks.failures += attempt.outcome->exit_code == 0 ? 0 : 1;
        break;
      case Cause::timeout:
        ++setbacks.timeouts;
        break;
      case Cause::stall:
        ++setbacks.stalls;
        break;
      case Cause::time_limit:
      case Cause::preemption:
        ++setbacks.preemptions;
        break;
      case Cause::loss:
      case Cause::full_disk:
        ++setbacks.losses;
        break;
      case Cause::stop:
      case Cause::collision:
        break;
    }
  }
  return setbacks;
}

std::string describe_setbacks(const Setbacks& setbacks) {
  const std::array<std::pair<int, std::string_view>, 5> kinds{{{setbacks.failures, "failure"},
                                                               {setbacks.timeouts, "timeout"},
                                                               {setbacks.stalls, "stall"},
                                                               {setbacks.preemptions, "preemption"},
                                                               {setbacks.losses, "lost attempt"}}};
  std::vector<std::string> parts;
  for (const auto& [count, noun] : kinds) {
    if (count > 0) {
      parts.push_back(count_of(count, noun));
    }
  }
  return join(parts, ", ");
}

CodeHashes edited_files(const TrialReply& trial, const Workspace& workspace) {
  // Only files, since this shell's variables need not be those of the `run`.
  CodeHashes files = trial.code;
  std::erase_if(files, [](const auto& entry) { return entry.first.starts_with('$'); });
  return PresentCode(workspace.project(), {}).changes_since(files);
}

std::string describe_command(const std::vector<std::string>& argv) {
  const bool is_shell_line = argv.size() == 3 && argv[0] == "bash" && argv[1] == "-c";
  return is_shell_line ? std::string(trim(argv[2])) : shell_join(argv);
}

}  // namespace sweepq
