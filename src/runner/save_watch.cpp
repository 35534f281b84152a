#include "runner/save_watch.h"

#include <algorithm>

#include "runner/checkpoints.h"

namespace sweepq {
namespace {

/// A save that has written nothing for this long has been given up.
constexpr Duration longest_pause = 1min;

/// The wait for what may or may not be a save: a file with an unfamiliar name, or a first
/// checkpoint, which has none before it to be compared with.
constexpr Duration time_for_doubt = 3s;

/// Between `model.pt` and `optimizer.pt`.
constexpr Duration pause_between_files = 250ms;

}  // namespace

SaveWatch::SaveWatch(const AttemptRequest& request, TimePoint started, TimePoint asked)
    : request_(request),
      started_(started),
      asked_(asked),
      elsewhere_(checkpoints_elsewhere(request)) {
  std::erase_if(elsewhere_,
                [&](const Path& one) { return !has_changed_within(one, longest_pause); });
}

bool SaveWatch::is_saving(const std::vector<Path>& files, Duration waited) {
  const auto is_under_way = [&](const Path& one) {
    return is_being_filled(one) || may_be_between_files(one);
  };
  return is_within_file(files, waited) || std::ranges::any_of(own_, is_under_way) ||
         std::ranges::any_of(elsewhere_, is_under_way);
}

bool SaveWatch::is_within_file(const std::vector<Path>& files, Duration waited) {
  const OpenFiles open = look_at(files, waited);
  return !open.checkpoints.empty() || (open.has_others && waited_ < time_for_doubt);
}

std::set<Path> SaveWatch::unfinished(const std::vector<Path>& files, Duration waited) {
  std::set<Path> cut = look_at(files, waited).checkpoints;
  std::ranges::copy_if(own_, std::inserter(cut, cut.end()),
                       [&](const Path& one) { return is_being_filled(one); });
  return cut;
}

SaveWatch::OpenFiles SaveWatch::look_at(const std::vector<Path>& files, Duration waited) {
  waited_ = waited;
  std::ranges::copy(own_checkpoints(request_), std::inserter(own_, own_.end()));
  OpenFiles open;
  for (const Path& file : files) {
    if (const std::optional<Path> checkpoint = checkpoint_holding(file, request_)) {
      if (has_changed_within(file, longest_pause)) {
        open.checkpoints.insert(*checkpoint);
        own_.insert(*checkpoint);
      }
    } else if (!is_named_like_log(file) && file.has_extension() && file.extension() != ".txt") {
      open.has_others = open.has_others || has_changed_within(file, time_for_doubt);
    }
  }
  return open;
}

bool SaveWatch::has_changed_within(const Path& path, Duration time) const {
  constexpr Duration tick_of_file_times = 10ms;
  return last_change_of(path) >= std::max(started_ - tick_of_file_times, asked_ + waited_ - time);
}

bool SaveWatch::is_being_filled(const Path& checkpoint) const {
  // A script may have trimmed an earlier checkpoint on purpose.
  return has_changed_within(checkpoint, longest_pause) && lacks_files(checkpoint) &&
         !is_superseded(checkpoint);
}

bool SaveWatch::may_be_between_files(const Path& checkpoint) const {
  std::error_code gone;
  if (!fs::is_directory(checkpoint, gone)) {
    return waited_ < 2 * pause_between_files && has_changed_within(checkpoint, pause_between_files);
  }
  if (!has_changed_within(checkpoint, time_for_doubt) || checkpoint_before(checkpoint) ||
      path_exists(checkpoint / "trainer_state.json")) {
    return false;
  }
  // One that is written over and over in place is never still for long.
  return waited_ < 2 * time_for_doubt && !is_superseded(checkpoint);
}

}  // namespace sweepq
