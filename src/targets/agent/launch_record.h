#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runner/folder.h"
#include "targets/agent/messages.h"
#include "targets/job.h"

// What goes with a job to another machine, and what it leaves behind here.

namespace sweepq::remote {

/// Where an attempt was sent.
struct LaunchRecord {
  Placement placement;
  /// The target's `folder` at the time.
  std::string folder;
};

/// The whole of the work's snapshot, from the workspace.
std::optional<Path> snapshot_of(const StepContext& context);

/// The earlier trials whose folders it may read.
std::vector<TrialId> inputs_of(const Job& job);

/// It has the variables that the command names, and those in `forward_env`.
Define define_of(const StepContext& context, std::span<const std::string> forward_env);

/// Where its output is copied to. The other nodes of an attempt have folders inside the first's.
AttemptFolder home_folder_of(const Job& job);

/// Clears that folder, and notes in it where the job is about to go.
void write_launch_record(const Job& job, const std::string& folder);

/// Records it again if the attempt's folder here has been deleted.
void restore_launch_record(const Job& job, const std::string& folder);

void remove_launch_record(const Job& job);

/// Where that node of the attempt was sent. Nothing if it certainly was not.
std::optional<LaunchRecord> read_launch_record(const Job& job);

/// Notes that the attempt has ended like this, and that its files are still on its host.
void record_unfetched(const Job& job, const Outcome& outcome);
bool has_unfetched(const Path& attempt_dir);

/// Nothing unless there is such a note, for this target and this snapshot.
std::optional<Outcome> read_unfetched(const Job& job);

}  // namespace sweepq::remote
