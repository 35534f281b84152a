#pragma once

// What can be told of checkpoints from the files alone. A checkpoint is a match of the step's
// `checkpoint`, a numbered folder such as `checkpoint-500`, or a file such as `last.ckpt`.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/files.h"
#include "runner/request.h"

namespace sweepq {

/// Scripts keep these open for the whole run.
bool is_named_like_log(const Path& file);

/// The checkpoint that a file is, or is a part of.
std::optional<Path> checkpoint_holding(const Path& file, const AttemptRequest& request);

/// Those in a folder and not far below it. It gives up on folders as large as a data set's.
std::vector<Path> find_checkpoints(const Path& folder);

/// The newest. If none is called a checkpoint, it is a file that PyTorch saved.
std::optional<Path> checkpoint_to_resume(std::vector<Path> all);

/// Those in the trial's folder.
std::vector<Path> own_checkpoints(const AttemptRequest& request);

/// Those in the folders that the command names, and then those in its working folder. They may be
/// another trial's.
std::vector<Path> checkpoints_elsewhere(const AttemptRequest& request);

/// Of a folder, the last change to it or to a file in it. Long ago if it has gone.
TimePoint last_change_of(const Path& checkpoint);

/// The one before it in its folder, among those whose names differ only in their numbers.
std::optional<Path> checkpoint_before(const Path& checkpoint);

/// Whether a later one of those has been written since.
bool is_superseded(const Path& checkpoint);

/// Whether a folder lacks a file that the one before it has, or that Hugging Face's Trainer writes.
bool lacks_files(const Path& checkpoint);

enum class Integrity : std::uint8_t { whole, unknown, cut_off };

/// Knows zip archives, which torch.save and Keras write, safetensors, JSON and pickles. Other files
/// count as cut off if they are much shorter than in the checkpoint before.
Integrity integrity_of(const Path& checkpoint);

}  // namespace sweepq
