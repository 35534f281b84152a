#pragma once

#include <set>
#include <vector>

#include "base/clock.h"
#include "base/files.h"
#include "runner/request.h"

namespace sweepq {

/// Tells whether a job that is to be ended is in the middle of a save. It goes by the files that
/// the job has open, and, between two files, by what the newest checkpoint still lacks.
class SaveWatch {
 public:
  /// The job began at `started`, and is asked to end at `asked`.
  SaveWatch(const AttemptRequest& request, TimePoint started, TimePoint asked);

  /// Also true for a moment if it only may be. `files` are those that the job has open for writing,
  /// and `waited` is the time since it was asked to end.
  bool is_saving(const std::vector<Path>& files, Duration waited);

  /// The same, by those open files alone.
  bool is_within_file(const std::vector<Path>& files, Duration waited);

  /// Whether a job that may be paused has reported since its last save, and is likely to save next.
  /// One with a handler that has never saved is taken to save on the signal.
  bool is_about_to_save(Duration waited, bool has_handler) const;

  /// How long to wait between two looks.
  Duration period() const;

  /// The checkpoints that are this job's beyond doubt, and that a KILL now would leave unfinished.
  std::set<Path> unfinished(const std::vector<Path>& files, Duration waited);

 private:
  struct OpenFiles {
    std::set<Path> checkpoints;
    bool has_others = false;
  };

  OpenFiles look_at(const std::vector<Path>& files, Duration waited);
  Duration scaled(Duration usual, int parts) const;
  TimePoint last_save() const;
  bool has_changed_within(const Path& path, Duration time) const;
  bool is_being_filled(const Path& checkpoint) const;
  bool may_be_between_files(const Path& checkpoint) const;

  const AttemptRequest& request_;
  TimePoint started_;
  TimePoint asked_;
  Duration waited_{};
  /// When its output had last changed by the time it was asked to end.
  TimePoint last_report_;
  /// In the trial's folder, or seen open.
  std::set<Path> own_;
  /// Looked for only once, or other trials' saves could keep us waiting in turn.
  std::vector<Path> elsewhere_;
};

}  // namespace sweepq
