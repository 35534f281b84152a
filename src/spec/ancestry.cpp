#include "spec/ancestry.h"

#include <algorithm>

#include <fmt/format.h>

namespace sweepq {
namespace {

constexpr std::string_view stages_name = "(stages)";
constexpr std::string_view inherited_progress_name = "(progress)";
constexpr std::string_view training_name = "(training)";
constexpr std::string_view opening_name = "(opening)";

Value number_as_value(std::optional<double> number) {
  return {.text = number ? fmt::to_string(*number) : ""};
}

std::span<const Value> items_in(const Params& origin, std::string_view name) {
  const Value* list = find_value(origin, name);
  return list == nullptr ? std::span<const Value>() : list->items;
}

/// A script may also print its whole history again when it resumes, but then the values are old.
bool starts_from_nothing(std::span<const CurveSample> curve, std::span<const CurveSample> opening) {
  return curve.size() >= opening.size() && !opening.empty() &&
         std::ranges::equal(curve.first(opening.size()), opening, {}, &CurveSample::step,
                            &CurveSample::step) &&
         curve[opening.size() - 1].value != opening.back().value;
}

}  // namespace

std::optional<TrialId> parent_in(const Params& origin) {
  const Value* parent = find_value(origin, parent_name);
  return parent == nullptr ? std::nullopt : parse_trial_id(parent->text);
}

Params Ancestry::to_origin() const {
  constexpr Value::Kind list = Value::Kind::list;
  Value all_stages{.kind = list};
  for (const ScheduleStage& stage : stages) {
    all_stages.items.push_back({.kind = list,
                                .items = {{.text = to_string(stage.trial)},
                                          {.text = encode_params(stage.params)},
                                          number_as_value(stage.first_step)}});
  }
  Value reports{.kind = list};
  for (const CurveSample& sample : opening) {
    reports.items.push_back(
        {.kind = list, .items = {number_as_value(sample.step), number_as_value(sample.value)}});
  }
  return {{std::string(parent_name), {.text = to_string(stages.back().trial)}},
          {std::string(stages_name), all_stages},
          {std::string(inherited_progress_name), number_as_value(progress)},
          {std::string(training_name), {.text = training}},
          {std::string(opening_name), reports}};
}

Ancestry Ancestry::followed_by(TrialId trial, const Params& params,
                               std::span<const CurveSample> curve) const {
  Ancestry longer = starts_from_nothing(curve, opening) ? Ancestry() : *this;
  ScheduleStage own{trial, params};
  if (longer.stages.empty()) {
    const auto first_two = curve.first(std::min<std::size_t>(curve.size(), 2));
    longer.opening.assign(first_two.begin(), first_two.end());
  }
  if (!curve.empty()) {
    // A first step that is not its own comes from a history, or a test before the training.
    const bool is_own = longer.stages.empty() || curve.front().step > stages.front().first_step;
    own.first_step = is_own ? curve.front().step : progress;
    // A trial that saved nothing of its own has had no part in the training.
    std::erase_if(longer.stages, [&](const ScheduleStage& stage) {
      return is_own && stage.first_step >= own.first_step;
    });
  }
  longer.stages.push_back(std::move(own));
  return longer;
}

Ancestry ancestry_in(const Params& origin) {
  Ancestry ancestry;
  for (const Value& stage : items_in(origin, stages_name)) {
    ancestry.stages.push_back({parse_trial_id(stage.items.at(0).text).value(),
                               decode_params(stage.items.at(1).text),
                               to_number(stage.items.at(2))});
  }
  for (const Value& report : items_in(origin, opening_name)) {
    ancestry.opening.push_back(
        {to_number(report.items.at(0)).value(), to_number(report.items.at(1)).value()});
  }
  if (const Value* progress = find_value(origin, inherited_progress_name)) {
    ancestry.progress = to_number(*progress).value();
  }
  if (const Value* training = find_value(origin, training_name)) {
    ancestry.training = training->text;
  }
  return ancestry;
}

std::vector<ChangedNumber> changed_numbers(const Params& before, const Params& after) {
  std::vector<ChangedNumber> changes;
  for (const Param& param : after) {
    const Value* old = find_value(before, param.name);
    if (old == nullptr) {
      continue;
    }
    const std::optional<double> from = to_number(*old);
    const std::optional<double> to = to_number(param.value);
    if (from && to && *from != *to) {
      changes.push_back({param.name, *from, *to});
    }
  }
  return changes;
}

bool is_of_ancestry(const Param& entry) {
  return entry.name == parent_name || entry.name == stages_name ||
         entry.name == inherited_progress_name || entry.name == training_name ||
         entry.name == opening_name;
}

}  // namespace sweepq
