#pragma once

#include <optional>
#include <string>
#include <vector>

#include "spec/calls.h"
#include "submit/script/parser_query.h"
#include "submit/script/value_survey.h"
#include "submit/step_submission.h"

namespace sweepq {

/// A call, and the folder that earlier `cd`s have led to from the trial's own.
struct PlacedCall {
  Call call;
  std::vector<Template> changes_of_folder;
};

/// That of the `{args}` among its words.
std::optional<std::string> style_of_args(const Call& call);

/// `--lr {lr}`, or `lr={lr}`.
std::string words_that_pass(const std::string& name, bool is_hydra);

/// Puts questions to the scripts that a step's command runs, as its trials would run them.
class ScriptAsker {
 public:
  explicit ScriptAsker(const StepSubmission& submission);

  const Step& step() const { return submission_.context()->step(); }
  const Node& document() const { return submission_.definition().document; }
  const std::vector<PlacedCall>& calls() const { return calls_; }
  const ValueSurvey& survey() const { return survey_; }
  /// The names of the step's parameters, and `seed` if it has seeds.
  Words names() const;
  bool is_in_args(const std::string& name) const;

  std::string filled(const Template& text, const PlannedTrial& trial) const;
  Path folder_of(const PlacedCall& placed, const PlannedTrial& trial) const;

  /// One answer for each script that parameters choose, as in `train_{model}.py`. For booleans,
  /// also one for each config file, which may change their defaults.
  std::vector<ParserAnswer> ask(ParserQuestion question, const PlacedCall& placed) const;

  /// Whether the call may run a wrapper or Hydra, by a look at the files that it names.
  bool may_run_wrapper_or_hydra(const PlacedCall& placed) const;

 private:
  Words words_of(const PlacedCall& placed, const PlannedTrial& trial) const;
  ParserAnswer ask_once(const ParserQuestion& question, const PlacedCall& placed,
                        const PlannedTrial& trial) const;

  const StepSubmission& submission_;
  std::vector<PlacedCall> calls_;
  ValueSurvey survey_;
};

}  // namespace sweepq
