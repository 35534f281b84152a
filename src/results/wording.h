#pragma once

#include <string>
#include <string_view>

#include "base/gpu.h"
#include "base/outcome.h"
#include "model/rows.h"

// Phrases that several verbs share.

namespace sweepq {

inline constexpr std::string_view no_experiments =
    "there are no experiments here yet; start one with `sweepq run`";

/// Four or five significant digits, for reading.
std::string format_metric(double value);

/// A trial's values, less those that are settings of a listed job.
Params shown_params(std::string_view encoded);

/// `lr=0.1 batch=64`.
std::string describe_params(const std::string& encoded);
std::string describe_metrics(const Metrics& metrics);

/// `epoch 7`, if the metric is a `max` or a `min`. Otherwise empty.
std::string describe_peak_step(const Metrics& metrics, std::string_view name);

/// `GPU 0,1` or `CPU` here, `lab/box1 GPU 0` elsewhere, or `job 123_4` in a queue.
std::string describe_place(const Placement& placement);

/// `6/20`.
std::string fraction_done(const Counts& counts);

/// `5 succeeded, 1 failed`.
std::string describe_counts(const Counts& counts);

}  // namespace sweepq
