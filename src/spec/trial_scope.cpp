#include "spec/trial_scope.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/base_config/base_config.h"
#include "spec/links.h"
#include "spec/messages.h"
#include "spec/parcel.h"

namespace sweepq {
namespace {

std::string numbers_below(int count) {
  std::string numbers;
  for (int i = 0; i < count; ++i) {
    numbers += (i == 0 ? "" : ",") + std::to_string(i);
  }
  return numbers;
}

}  // namespace

Words TrialScope::operator()(const Placeholder& placeholder, const SourcePosition& where) const {
  if (step_.links && step_.links->is_borrowed(placeholder.name)) {
    return borrowed(placeholder, where);
  }
  if (const Value* value = find_value(params_, placeholder.name)) {
    Words words = words_of(*value, placeholder, where);
    if (placeholder.stands_alone && step_.recipe.arguments.parser.is_argparse) {
      std::ranges::transform(words, words.begin(), without_exponent_if_negative);
    }
    return words;
  }
  if (is_param(placeholder) || !is_built_in(placeholder.name)) {
    throw MissingValue(where, placeholder.name);
  }
  const BuiltIn built_in = built_in_names.parse(placeholder.name);
  if (built_in == BuiltIn::args) {
    return args(placeholder.format);
  }
  return words_of({.text = text_of(built_in)}, placeholder, where);
}

bool TrialScope::is_param(const Placeholder& placeholder) const {
  return step_.space.slot_of(placeholder.name).has_value();
}

Words TrialScope::borrowed(const Placeholder& placeholder, const SourcePosition& where) const {
  const Value* value = find_value(params_, placeholder.name);
  if (value != nullptr && placeholder.name == item_name) {
    const Value* parent =
        find_value(bindings_.origin, folder_link(step_.links->for_each.value().step));
    const Path start = parent == nullptr ? bindings_.folder : Path(folders_of(*parent).text);
    return words_of({.text = start / value->text}, placeholder, where);
  }
  if (const Value* trials = find_value(bindings_.origin, placeholder.name)) {
    return words_of(folders_of(*trials), placeholder, where);
  }
  return value != nullptr ? words_of(*value, placeholder, where)
                          : Words{bindings_.stand_in.value_or(to_string(placeholder))};
}

Value TrialScope::folders_of(const Value& trials) const {
  Value folders{.kind = trials.kind};
  for (const Value& trial : trials.items) {
    folders.items.push_back(folders_of(trial));
  }
  if (trials.kind != Value::Kind::list) {
    folders.text = bindings_.trial_dir.parent_path() / trials.text;
  }
  return folders;
}

double TrialScope::remaining() const {
  const Template& total = step_.progress.value().total.value();
  const std::string text = fill(total, std::cref(*this));
  const std::optional<double> number = parse_number(text);
  if (!number) {
    throw Error(total.where, "the total " + in_quotes(text) + " is not a number", "make it one");
  }
  return std::max(*number - bindings_.progress, 0.0);
}

Words TrialScope::args(std::string_view style) const {
  Words words;
  const bool is_reordered = step_.recipe.arguments.parser.is_jsonargparse;
  const Params reordered = is_reordered ? with_sections_first(params_) : Params();
  for (const Param& param : is_reordered ? reordered : params_) {
    if (step_.recipe.arguments.left_out.contains(param.name) ||
        (step_.links && step_.links->is_borrowed(param.name))) {
      continue;
    }
    std::ranges::move(step_.recipe.arguments.words_for(param, style), std::back_inserter(words));
  }
  return words;
}

std::string TrialScope::text_of(BuiltIn built_in) const {
  switch (built_in) {
    case BuiltIn::trial:
      return to_string(bindings_.attempt.trial);
    case BuiltIn::trial_dir:
      return bindings_.trial_dir;
    case BuiltIn::attempt:
      return std::to_string(bindings_.attempt.number);
    case BuiltIn::seed:
      return "0";  // With `seeds`, it is among the parameters.
    case BuiltIn::gpus:
      return std::to_string(gpu_count());
    case BuiltIn::gpu_ids:
      return numbers_below(gpu_count());
    case BuiltIn::host_gpu_ids:
      return join(bindings_.host_gpu_ids, ",");
    case BuiltIn::port:
      return std::to_string(bindings_.port);
    case BuiltIn::master_addr:
      return bindings_.master_addr;
    case BuiltIn::nodes:
      return std::to_string(bindings_.nodes);
    case BuiltIn::node_rank:
      return std::to_string(bindings_.node_rank);
    case BuiltIn::checkpoint:
      return bindings_.checkpoint.value_or("");
    case BuiltIn::progress:
      return fmt::format("{:.15g}", bindings_.progress);
    case BuiltIn::remaining:
      return fmt::format("{:.15g}", remaining());
    case BuiltIn::parcels:
      return bindings_.frozen_folder ? parcels_in_snapshot(*bindings_.frozen_folder)
                                     : parcels_in_workspace(bindings_.workspace);
    case BuiltIn::config:
      return step_.recipe.config->copy_in(bindings_.trial_dir);
    case BuiltIn::args:
      break;
  }
  return join(args(""), " ");
}

// From the request, since a plan has no GPUs yet.
int TrialScope::gpu_count() const {
  return static_cast<int>(std::ceil(resources_of(step_, params_).gpus));
}

}  // namespace sweepq
