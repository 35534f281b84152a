#include "spec/read_population.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "stand_ins/stand_ins.h"

namespace sweepq {
namespace {

/// Whole numbers and words often say what shape a model has, and then a checkpoint would not load.
bool takes_fractions(const Parameter& parameter) {
  if (const auto* distribution = std::get_if<Distribution>(&parameter.domain)) {
    return !distribution->q || distribution->q->places > 0;
  }
  if (const auto* range = std::get_if<Range>(&parameter.domain)) {
    return range->first.places > 0;
  }
  const auto* choices = std::get_if<Choices>(&parameter.domain);
  const auto is_number = [](const Value& value) { return to_number(value).has_value(); };
  const auto is_fraction = [](const Value& value) {
    return std::fmod(to_number(value).value(), 1) != 0;
  };
  return choices != nullptr && std::ranges::all_of(choices->values, is_number) &&
         std::ranges::any_of(choices->values, is_fraction);
}

bool has_own_values(const Parameter& parameter) {
  return parameter.size > 1 && !std::holds_alternative<Cases>(parameter.domain);
}

std::vector<std::string> names_of_parameters(const Space& space, bool (*test)(const Parameter&)) {
  std::vector<std::string> names;
  for (const Parameter* parameter : all_parameters(space.params)) {
    const std::string& name = space.names[parameter->slot];
    if (has_own_values(*parameter) && test(*parameter) && std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> read_perturb(const Node& search, const Space& space) {
  const std::vector<std::string> known = names_of_parameters(space, has_own_values);
  std::vector<std::string> names = read_items(search, "perturb", [&](const Node& item) {
    if (std::ranges::count(known, text_of(item)) == 0) {
      throw Error(item.where, in_quotes(item.text) + " is no parameter with several values",
                  suggest(item.text, known));
    }
    return item.text;
  });
  if (setting(search, "perturb") == nullptr) {
    names = names_of_parameters(space, takes_fractions);
  }
  if (names.empty()) {
    throw Error(search.where,
                "pbt has nothing to change: it leaves whole numbers and words alone unless told",
                "name those that a checkpoint loads with, as in `perturb: [batch_size]`");
  }
  std::ranges::sort(names);
  return names;
}

double interval_of(const Node& node) {
  if (number_of(node) <= 0) {
    throw wrong_value(node, "a positive number of steps", "leave it out for a tenth of the total");
  }
  return number_of(node);
}

void require_one_length(const Step& step) {
  if (!step.progress || !step.progress->total) {
    throw Error(step.search.where, "pbt needs to know how far a trial has come, and where it ends",
                "add a line such as `progress: {metric: epoch, total: 30}`");
  }
  const std::vector<std::string> varying = names_of_parameters(step.space, has_own_values);
  for (const Placeholder& placeholder : step.progress->total->placeholders) {
    if (std::ranges::count(varying, placeholder.name) > 0) {
      throw Error(step.progress->total->where, "pbt needs trials that are equally long",
                  "give " + in_quotes(placeholder.name) + " one value");
    }
  }
}

void refuse_what_pbt_cannot_honour(const Node& document, const Step& step) {
  const auto refuse = [&](std::string_view key, const char* reason, const char* advice) {
    if (const Node* node = setting(document, key)) {
      throw Error(node->where, "pbt cannot have " + in_quotes(key) + ": " + reason, advice);
    }
  };
  refuse("prune", "it stops poor trials itself", "remove it");
  refuse("seeds", "a trial goes on from one checkpoint", "make `seed` a parameter");
  refuse("template", "such a job cannot be stopped between two saves", "give a `command`");
  if (step.has_several_criteria()) {
    throw Error(step.search.where, "pbt compares trials by one metric",
                "keep one objective and no `require`, and list the others under `metrics`");
  }
  if (step.search.trials < 2U) {
    throw Error(step.search.where, "pbt needs at least 2 trials", "leave `trials` out for 8");
  }
}

}  // namespace

void read_population(const Node& document, Step& step) {
  const Node* search = setting(document, "search");
  if (step.search.method != Search::Method::pbt) {
    for (const std::string_view key : {"interval", "perturb"}) {
      if (const Node* node = search == nullptr ? nullptr : setting(*search, key)) {
        throw Error(node->where, in_quotes(key) + " is only for `method: pbt`", "remove it");
      }
    }
    return;
  }
  refuse_what_pbt_cannot_honour(document, step);
  require_one_length(step);
  step.search.interval = read_optional(*search, "interval", interval_of);
  step.search.perturb = read_perturb(*search, step.space);
  step.recipe.environment.stand_ins.emplace_back(checkpoint_patches);
}

}  // namespace sweepq
