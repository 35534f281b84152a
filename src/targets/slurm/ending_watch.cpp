#include "targets/slurm/ending_watch.h"

#include <algorithm>

#include "base/error.h"
#include "runner/output_sizes.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

constexpr Duration longest_wait_for_output = 3min;

bool has_arrived(const Outcome& outcome, const Workspace& workspace, AttemptId attempt) {
  try {
    return has_output_arrived(outcome, AttemptFolder(workspace.attempt_dir(attempt)),
                              workspace.trial_dir(attempt.trial));
  } catch (const SystemError&) {
    return false;
  }
}

std::optional<Outcome> settle(const EndingWatch::Look& look, const Workspace& workspace,
                              AttemptId attempt, Duration waited) {
  try {
    std::optional<Outcome> outcome = look(waited);
    if (outcome && !has_arrived(*outcome, workspace, attempt)) {
      if (may_yet_appear(workspace, waited - (longest_wait_for_output - longest_caching))) {
        return std::nullopt;
      }
      // On a disk of our own, somebody has changed the files since.
      if (outcome->cause == Cause::exit && is_on_network_disk(workspace.root())) {
        outcome->cause = Cause::loss;
        outcome->done = false;
        outcome->detail = "not all that it wrote can be seen from " + this_host();
      }
      outcome->output.reset();
    }
    if (outcome) {
      // Once the batch's folder has gone, this is all that a new controller has to go by.
      make_folder_and_parent(workspace.attempt_dir(attempt));
      AttemptFolder(workspace.attempt_dir(attempt)).write_exit(*outcome);
    }
    return outcome;
  } catch (const SystemError&) {
    return std::nullopt;
  }
}

}  // namespace

void EndingWatch::watch(AttemptId attempt, Look look) {
  watched_[attempt] = {
      std::move(look), {}, std::make_unique<Timer>(loop_, [this, attempt] { look_at(attempt); })};
  look_at(attempt);
}

void EndingWatch::watch(AttemptId attempt, const Outcome& outcome) {
  if (has_arrived(outcome, workspace_, attempt)) {
    done_(attempt, outcome);
  } else {
    watch(attempt, [outcome](Duration /*waited*/) { return outcome; });
  }
}

std::optional<Placement> EndingWatch::adopt(AttemptId attempt) {
  std::optional<Outcome> outcome = AttemptFolder(workspace_.attempt_dir(attempt)).read_exit();
  if (!outcome) {
    return std::nullopt;
  }
  watch(attempt, [outcome = std::move(outcome)](Duration /*waited*/) { return outcome; });
  return Placement{};
}

void EndingWatch::look_at(AttemptId attempt) {
  const Watched& watched = watched_.at(attempt);
  loop_.in_background(
      [look = watched.look, workspace = workspace_, attempt, waited = watched.age.elapsed()] {
        return settle(look, workspace, attempt, waited);
      },
      [this, attempt](const std::optional<Outcome>& outcome) {
        if (outcome) {
          watched_.erase(attempt);
          done_(attempt, *outcome);
        } else {
          const Watched& still = watched_.at(attempt);
          still.timer->set(std::clamp<Duration>(still.age.elapsed() / 4, 100ms, 3s));
        }
      });
}

bool may_yet_appear(const Workspace& workspace, Duration waited) {
  return waited < longest_caching && is_on_network_disk(workspace.root());
}

}  // namespace sweepq
