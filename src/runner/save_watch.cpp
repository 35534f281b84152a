#include "runner/save_watch.h"

#include <algorithm>

#include "runner/checkpoints.h"
#include "runner/folder.h"

namespace sweepq {
namespace {

/// A save that has written nothing for this long has been given up.
constexpr Duration longest_pause = 1min;

/// The wait for what may or may not be a save: a file with an unfamiliar name, or a first
/// checkpoint, which has none before it to be compared with.
constexpr Duration time_for_doubt = 3s;

/// Between `model.pt` and `optimizer.pt`.
constexpr Duration pause_between_files = 250ms;

constexpr Duration tick_of_file_times = 10ms;

TimePoint last_output_of(const AttemptRequest& request) {
  const AttemptFolder folder(attempt_dir_of(request));
  return std::max(last_change_of(folder.log()), last_change_of(folder.metrics_file()));
}

}  // namespace

SaveWatch::SaveWatch(const AttemptRequest& request, TimePoint started, TimePoint asked)
    : request_(request),
      started_(started),
      asked_(asked),
      last_report_(last_output_of(request)),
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

bool SaveWatch::is_about_to_save(Duration waited, bool has_handler) const {
  if (!request_.may_be_paused || waited >= time_for_doubt) {
    return false;
  }
  const TimePoint saved = last_save();
  if (saved + tick_of_file_times >= last_report_) {
    return false;
  }
  // If it reports again first, it does not save after each report.
  const bool has_gone_on = last_output_of(request_) > last_report_;
  return waited < scaled(time_for_doubt, 20) ||
         (!has_gone_on && (saved >= started_ || !has_handler));
}

Duration SaveWatch::period() const {
  return request_.is_judged_live ? scaled(20ms, 50) / 2 : 20ms;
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
  std::error_code gone;
  for (const Path& file : files) {
    if (const std::optional<Path> checkpoint = checkpoint_holding(file, request_)) {
      if (has_changed_within(file, longest_pause)) {
        open.checkpoints.insert(*checkpoint);
        own_.insert(*checkpoint);
      }
    } else if (!is_named_like_log(file) && file.has_extension() && file.extension() != ".txt") {
      open.has_others = open.has_others || has_changed_within(file, time_for_doubt);
    } else if (request_.may_be_paused && !is_named_like_log(file) &&
               fs::is_regular_file(file, gone)) {
      // A pause comes just when a save does, so any file that is still empty may be one.
      open.has_others = open.has_others || (size_of_file(file) == 0 &&
                                            has_changed_within(file, scaled(time_for_doubt, 4)));
    }
  }
  return open;
}

/// A search stops trials all the time, so there a wait that is only for doubt takes no more than
/// one of so many `parts` of the time that the job has run.
Duration SaveWatch::scaled(Duration usual, int parts) const {
  constexpr Duration shortest = 5ms;
  return request_.is_judged_live
             ? std::clamp<Duration>((asked_ - started_) / parts, shortest, usual)
             : usual;
}

/// If it has no checkpoint by a familiar name, any file in the trial's folder may be one.
TimePoint SaveWatch::last_save() const {
  std::vector<Path> saves(own_.begin(), own_.end());
  std::error_code gone;
  for (fs::directory_iterator entry(trial_dir_of(request_), gone), end;
       own_.empty() && entry != end; entry.increment(gone)) {
    if (!is_named_like_log(entry->path())) {
      saves.push_back(entry->path());
    }
  }
  TimePoint last;
  for (const Path& save : saves) {
    last = std::max(last, last_change_of(save));
  }
  return last;
}

bool SaveWatch::has_changed_within(const Path& path, Duration time) const {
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
    const Duration pause = scaled(pause_between_files, 50);
    return waited_ < 2 * pause && has_changed_within(checkpoint, pause);
  }
  const Duration doubt = scaled(time_for_doubt, 4);
  if (!has_changed_within(checkpoint, doubt) || checkpoint_before(checkpoint) ||
      path_exists(checkpoint / "trainer_state.json")) {
    return false;
  }
  // One that is written over and over in place is never still for long.
  return waited_ < 2 * doubt && !is_superseded(checkpoint);
}

}  // namespace sweepq
