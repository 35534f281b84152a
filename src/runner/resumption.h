#pragma once

#include <cstdint>
#include <string>

#include "base/ids.h"
#include "base/workspace.h"
#include "runner/metric_reader.h"

// Whether an attempt went on from the one before it, or started from nothing. Many scripts resume
// by themselves, so the spec is only half of the answer. The other half is the steps in the output.

namespace sweepq {

/// How things stood before the launch of a later attempt. It is kept in the folder of the one
/// before.
struct Handover {
  /// The spec gives it a way to go on, such as `resume_args` and a checkpoint that exists.
  bool is_told_to_resume = true;
  /// The one that it is offered, if there is any.
  std::string checkpoint;
  /// The metric of `progress`, if there is one.
  std::string counter;
  std::string counter_pattern;
  /// As in `SummaryFile`.
  std::uint64_t old_summary = 0;
};

/// Adds `old_summary`. It is lost if the disk is full.
void write_handover(const Workspace& workspace, AttemptId next, Handover handover);
Handover read_handover(const Workspace& workspace, AttemptId next);

SummaryFile summary_file_of(const Workspace& workspace, AttemptId attempt);

/// Whether what earlier attempts reported still counts.
bool resumes_earlier(const Workspace& workspace, AttemptId attempt);

/// For an attempt that has started over: the checkpoint that it could have gone on from. Empty if
/// there was none, or if its output has no steps to show that it did not.
Path ignored_checkpoint(const Workspace& workspace, AttemptId attempt);

/// The number of the first attempt whose work `last` goes on with. It may be its own.
int first_counted_attempt(const Workspace& workspace, AttemptId last);

/// For an attempt that has reached its time limit: whether the one before did too, and this one
/// only did the same work again. In doubt it did not.
bool repeats_earlier(const Workspace& workspace, AttemptId attempt);

}  // namespace sweepq
