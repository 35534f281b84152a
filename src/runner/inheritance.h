#pragma once

#include <optional>
#include <string_view>

#include "base/clock.h"
#include "base/files.h"

// The files that a trial takes over from its parent; see spec/ancestry.h. No attempt may be running
// in any of these folders.

namespace sweepq {

/// Whether its newest checkpoint lies in the folder and is not cut off. If it has none that we can
/// tell, any file will do but a log or `config`, which sweepq itself has written.
bool holds_saved_work(const Path& trial_dir, const std::optional<Path>& checkpoint,
                      const Path& config);

/// Unless `to` exists. It appears whole or not at all, and its files keep their times, by which the
/// newest checkpoint is known. metrics.json stays behind, since it is the parent's result.
void copy_trial_folder(const Path& from, const Path& to);

/// Whether a file that was saved after `since` gives that value to a setting, as pickles and JSON
/// would spell it. Only the start of a file is read, which is where settings are kept.
bool has_saved_setting(const Path& trial_dir, const Path& config, TimePoint since,
                       std::string_view name, double value);

}  // namespace sweepq
