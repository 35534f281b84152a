#pragma once

#include <array>
#include <cstdint>

#include "base/enum_names.h"
#include "base/json_fwd.h"

namespace sweepq {

enum class TrialState : std::uint8_t {
  waiting,
  queued,
  running,
  succeeded,
  failed,
  pruned,
  /// It has saved its work, holds nothing, and may go on.
  paused,
  stopped,
  skipped,
};
inline constexpr auto trial_state_names =
    name_values<TrialState>("waiting", "queued", "running", "succeeded", "failed", "pruned",
                            "paused", "stopped", "skipped");
SWEEPQ_JSON(TrialState);

constexpr bool is_pending(TrialState state) {
  return state <= TrialState::running;
}

/// Its search ended it before its last step.
constexpr bool is_cut_off(TrialState state) {
  return state == TrialState::pruned || state == TrialState::paused;
}

constexpr bool is_success(TrialState state) {
  return state == TrialState::succeeded || is_cut_off(state);
}

/// Of trials, by state.
class Counts {
 public:
  std::int64_t& operator[](TrialState state) { return trials_[static_cast<std::size_t>(state)]; }
  std::int64_t operator[](TrialState state) const {
    return trials_[static_cast<std::size_t>(state)];
  }
  Counts& operator+=(const Counts& more);
  bool operator==(const Counts&) const = default;

  std::int64_t total() const;
  std::int64_t pending() const;
  std::int64_t successes() const;

 private:
  std::array<std::int64_t, trial_state_names.names.size()> trials_{};
};
SWEEPQ_JSON(Counts);

}  // namespace sweepq
