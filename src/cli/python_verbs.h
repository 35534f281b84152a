#pragma once

#include "cli/verbs.h"

// The hidden verbs behind the Python package. Each first reads one line:
//
//   {"source": its name in messages, "keys": {a spec's keys}, "parcel": a folder or "",
//    "config": a file to lay over sweepq.yaml, or "", "required": [names of parameters]}
//
// Numbers in `keys` are strings, to keep their spelling. With a file among the flags, the keys are
// laid over it. Bad input is told on standard output, as the socket API would tell it.

namespace sweepq {

/// Replies with the last step's `{objective}`, and goes on as `run` does.
ExitStatus python_run_verb(const CommonOptions& common, const RunOptions& options);

/// Adds trials to one experiment as an executor's calls come, all with the code as it is now. It
/// replies `{experiment, workspace}`, and then serves these lines until an empty one:
///
///   {"calls": {NAME: FILE}}  ->  {"reply": {NAME: TRIAL}}
///   {"stop": [TRIAL]}  or  {"resume": true}  ->  {"reply": {}}
///
/// NAME becomes the parameter `call`, and FILE becomes `call.pickle` in the trial's folder.
ExitStatus python_calls_verb(const CommonOptions& common, const RunOptions& options);

}  // namespace sweepq
