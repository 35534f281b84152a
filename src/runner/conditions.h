#pragma once

#include "base/condition.h"
#include "base/files.h"
#include "runner/request.h"

namespace sweepq {

/// Tests a condition in the attempt's working folder and environment. A command has a minute to
/// answer. What cannot be tested does not hold.
bool condition_holds(const Condition& condition, const AttemptRequest& request);

/// The same for any log, and with `setting`'s folder and variables.
bool condition_holds(const Condition& condition, const ChildCommand& setting, const Path& log);

/// Whether the end of a log shows that CUDA, or a framework on it, ran out of memory.
bool shows_gpu_out_of_memory(const Path& log);

/// Whether a failed job's last words say that it could not start a process or a thread.
bool shows_lack_of_processes(const Path& log);

/// Whether Lightning says, after this offset, that TERM has reached it before the end of training.
bool shows_lightning_was_terminated(const Path& log, std::int64_t offset);

}  // namespace sweepq
