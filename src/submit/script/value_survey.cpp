#include "submit/script/value_survey.h"

#include <algorithm>

#include "base/text.h"

namespace sweepq {
namespace {

void note_value(ValueSurvey& survey, const std::string& name, const Value& value) {
  const auto is_dashed = [](const Value& one) { return one.text.starts_with('-'); };
  survey.has_lists_or_nones |= value.kind == Value::Kind::list || value.text == "None";
  if (value.kind == Value::Kind::boolean) {
    survey.booleans[name].insert(value.text);
  } else if (is_listed(to_lower(value.text), "0 no n off")) {
    survey.noes[name].insert(value.text);
  } else if (is_dashed(value) || std::ranges::any_of(value.items, is_dashed)) {
    survey.dashed.insert(name);
  }
}

void note_listed_values(ValueSurvey& survey, const Space& space, const Group& group) {
  for (const Constant& constant : group.constants) {
    note_value(survey, space.names[constant.slot], constant.value);
  }
  for (const Parameter& parameter : group.parameters) {
    if (const auto* choices = std::get_if<Choices>(&parameter.domain)) {
      for (const Value& value : choices->values) {
        note_value(survey, space.names[parameter.slot], value);
      }
    } else if (const auto* cases = std::get_if<Cases>(&parameter.domain)) {
      for (const Case& one : *cases) {
        note_listed_values(survey, space, one.group);
      }
    }
  }
}

void note_cells(ValueSurvey& survey, const Table& table) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    Table::Cursor cells = table.cells(row);
    for (const std::string& column : table.columns()) {
      note_value(survey, column, parse_value(cells.take()));
    }
  }
}

std::vector<PlannedTrial> first_trials_of(const StepSubmission& submission) {
  constexpr std::uint64_t most = 100;
  std::vector<PlannedTrial> trials;
  const auto keep = [&trials](const PlannedTrial& trial) {
    if (trials.size() < most) {
      trials.push_back(trial);
    }
  };
  Step step = submission.context()->step();
  if (step.search.is_adaptive() || !step.space.only.empty()) {
    submission.for_each_example(keep);
    return trials;
  }
  // A million points are not listed for this.
  step.search.trials = std::min(step.search.trials.value_or(most), most);
  step.space.seeds.resize(std::min<std::size_t>(step.space.seeds.size(), 1));
  for_each_trial(step, keep);
  return trials;
}

}  // namespace

ValueSurvey survey_values(const StepSubmission& submission) {
  const Space& space = submission.context()->step().space;
  ValueSurvey survey{.trials = first_trials_of(submission)};
  note_listed_values(survey, space, space.params);
  if (space.rows) {
    note_cells(survey, *space.rows);
  }
  for (const PlannedTrial& trial : survey.trials) {
    for (const auto& [name, value] : trial.params) {
      note_value(survey, name, value);
    }
  }
  std::erase_if(survey.noes, [&survey](const auto& one) {
    return std::ranges::any_of(survey.trials, [&one](const PlannedTrial& trial) {
      const Value* value = find_value(trial.params, one.first);
      return value != nullptr && to_number(*value) && !is_listed(value->text, "0 1");
    });
  });
  // A later trial may give an expression its other value.
  for (const Parameter* parameter : all_parameters(space.params)) {
    const auto found = survey.booleans.find(space.names[parameter->slot]);
    if (found != survey.booleans.end() && std::holds_alternative<Expression>(parameter->domain)) {
      found->second.insert({"true", "false"});
    }
  }
  return survey;
}

}  // namespace sweepq
