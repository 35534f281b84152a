#pragma once

#include <map>
#include <set>
#include <string>

#include "runner/folder.h"

namespace sweepq {

/// The start of an attempt's output, to compare with that of another attempt.
class OutputSample {
 public:
  /// `counter` is the metric of `progress`, or empty.
  OutputSample(const AttemptFolder& folder, const std::string& counter, const std::string& pattern);

  /// The values that each counter took: that metric, words such as `Epoch 3` or `step=30`, and
  /// each logger's step.
  using Steps = std::map<std::string, std::set<double>>;
  const Steps& steps() const { return steps_; }

  /// Without what differs between any two runs, such as times and process ids.
  std::set<std::string> lines() const;

 private:
  std::string text_;
  Steps steps_;
};

}  // namespace sweepq
