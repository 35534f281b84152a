#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "submit/step_submission.h"

namespace sweepq {

/// What a step's parameters hold that programs read in different ways.
struct ValueSurvey {
  /// Its first trials, or examples of them.
  std::vector<PlannedTrial> trials;
  /// Each parameter's booleans, as they are spelled.
  std::map<std::string, std::set<std::string>> booleans;
  /// Each parameter's values such as `0` and `no`, unless its other numbers show that it is no
  /// switch.
  std::map<std::string, std::set<std::string>> noes;
  /// The parameters with a value that begins with `-`.
  std::set<std::string> dashed;
  /// LightningCLI takes these in a way of its own.
  bool has_lists_or_nones = false;
};

/// Looks at every value that is listed, and at some of those that are drawn or computed.
ValueSurvey survey_values(const StepSubmission& submission);

}  // namespace sweepq
