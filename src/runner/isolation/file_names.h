#pragma once

#include <optional>

#include "base/files.h"

// What a file's name says of its purpose. A name here is a path from the trial's working folder, or
// an absolute one.

namespace sweepq {

/// Locks, and what tools keep for themselves, such as `.git` and `mlruns`.
bool is_tool_state(const Path& name);

/// Data sets, downloads and caches, which one trial may write for all.
bool is_shared_data(const Path& name);

/// Trained weights, as against features and other inputs in the same formats.
bool is_model(const Path& name);

/// Such as `metrics.json`, which a script may take for a sign that its work is done.
bool is_result(const Path& name);

/// One of TensorBoard's.
bool is_event_file(const Path& name);

/// Keras's manual calls its table `training.log`.
bool may_be_csv_log(const Path& name);

/// Outside the working folder, most files belong to other programs. This tells those that may not.
bool may_be_output(const Path& name);

/// What a script would go on from if it found it, such as `last.pt` or `checkpoint-500/*`.
bool is_checkpoint(const Path& name);

/// The folder that Hydra or Lightning has made for one run, if the file shows it.
std::optional<Path> run_folder_of(const Path& name);

/// The folder such as `checkpoint-500` that the file lies in.
std::optional<Path> checkpoint_folder_of(const Path& name);

/// A draft that Rust's tempfile, which safetensors uses, will rename with no call that we can see.
bool is_renamed_unseen(const Path& name);

/// The name with `#` for each number, so that `epoch_9.pt` and `epoch_10.pt` are alike.
Path pattern_of(const Path& name);

}  // namespace sweepq
