#include "engine/upstream.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "model/best.h"
#include "spec/criteria.h"
#include "spec/identity.h"
#include "spec/links.h"

namespace sweepq {
namespace {

using Members = std::vector<const Member*>;

void put(Params& params, const std::string& name, Value value) {
  std::erase_if(params, [&](const Param& param) { return param.name == name; });
  params.push_back({name, std::move(value)});
}

/// One value stands for itself, and any other number make a list.
Value one_or_list(std::vector<Value> values) {
  return values.size() == 1 ? std::move(values.front())
                            : Value{.kind = Value::Kind::list, .items = std::move(values)};
}

/// A trial that starts afresh keeps its id, but what was made from its old output is stale. So it
/// is after another attempt, unless that only adds to the output.
void add_stamp(Params& origin, const Members& sources, bool counts_attempts = true) {
  const Value* so_far = find_value(origin, stamp_name);
  std::uint64_t sum = so_far == nullptr ? 0 : hash_bytes(so_far->text);
  for (const Member* source : sources) {
    const auto began = source->began.value_or(TimePoint{}).time_since_epoch().count();
    sum += hash_bytes(fmt::format("{} {} {}", to_string(source->id), began,
                                  counts_attempts ? source->attempts : 0));
  }
  put(origin, std::string(stamp_name), {.text = to_hex(sum)});
}

const Member* best_of(const StepView& view) {
  const Step& step = *view.step;
  const std::vector<std::string> seed_names = seed_names_of(step);
  std::vector<Contender> trials;
  trials.reserve(view.members.size());
  for (const Member& member : view.members) {
    trials.push_back(
        {.state = member.state,
         .value = member.objective,
         .point = point_key(member.params, seed_names),
         .further_losses = losses_of(step.further_objectives, member.criteria),
         .is_feasible = is_feasible(excesses_of(step.search.require, member.criteria))});
  }
  const std::vector<Rank> ranks = rank_contenders(trials, step.objective.value().maximize);
  const bool has_one = !ranks.empty() && may_be_best(ranks.front().tier);
  return has_one ? &view.members[ranks.front().trial] : nullptr;
}

void borrow(UpstreamValues& upstream_values, const Reference& reference, const Members& sources) {
  std::vector<Value> values;
  for (const Member* source : sources) {
    const Value id{.text = to_string(source->id)};
    const Value* value =
        reference.param.empty() ? &id : find_value(source->params, reference.param);
    if (value == nullptr) {
      upstream_values.withhold(
          TrialState::skipped,
          fmt::format("trial {} has no value for {{{}}}", short_name(source->id), reference.name));
      return;
    }
    values.push_back(*value);
  }
  put(reference.param.empty() ? upstream_values.origin : upstream_values.borrowed, reference.name,
      one_or_list(std::move(values)));
}

class NeedsReader {
 public:
  NeedsReader(const Links& links, UpstreamValues& upstream_values)
      : links_(links), upstream_values_(upstream_values) {}

  void add(const StepView& source) {
    const std::string& name = source.step->name;
    // One poor point that crashes does not spoil a search.
    const bool wants_all = !refers_to(name, /*best=*/true) ||
                           (refers_to(name, /*best=*/false) && !links_.stems_from(name));
    const auto is_lacking = [](const Member& member) { return !is_success(member.state); };
    if (!is_settled(source)) {
      upstream_values_.withhold(TrialState::waiting, complaint(name, "has not finished"));
    } else if (source.is_cut_short ||
               (wants_all && std::ranges::any_of(source.members, is_lacking))) {
      upstream_values_.withhold(TrialState::skipped, complaint(name, "did not succeed"));
    } else if (refers_to(name, /*best=*/true)) {
      add_best(source);
    }
    if (wants_all) {
      Members all;
      for (const Member& member : source.members) {
        all.push_back(&member);
      }
      take_from(name, all, /*best=*/false);
    }
  }

 private:
  static std::string complaint(const std::string& step, std::string_view what) {
    return fmt::format("it needs the step '{}', which {}", step, what);
  }

  bool refers_to(const std::string& step, bool best) const {
    return std::ranges::any_of(links_.references, [&](const Reference& reference) {
      return reference.step == step && reference.is_to_best == best;
    });
  }

  void add_best(const StepView& source) {
    const std::string& name = source.step->name;
    if (const Member* best = best_of(source)) {
      take_from(name, {best}, /*best=*/true);
    } else {
      upstream_values_.withhold(
          TrialState::skipped,
          complaint(name, fmt::format(
                              "has no successful trial with a finite {}{}",
                              join(criteria_of(*source.step), " and "),
                              source.step->search.require.empty() ? "" : " that meets `require`")));
    }
  }

  void take_from(const std::string& step, const Members& sources, bool best) {
    std::uint64_t ids = 0;
    for (const Member* source : sources) {
      ids += hash_bytes(to_string(source->id));
    }
    put(upstream_values_.origin,
        fmt::format("the {}step {}", best ? "best trial of the " : "", step),
        {.text = to_hex(ids)});
    add_stamp(upstream_values_.origin, sources);
    // A list that is still growing would be written out again for each new trial.
    const bool is_worth_listing = !upstream_values_.withheld || sources.size() == 1;
    for (const Reference& reference : links_.references) {
      if (reference.step == step && reference.is_to_best == best && is_worth_listing) {
        borrow(upstream_values_, reference, sources);
      }
    }
  }

  const Links& links_;
  UpstreamValues& upstream_values_;
};

}  // namespace

void UpstreamValues::withhold(TrialState state, std::string reason) {
  if (!withheld || (is_pending(*withheld) && !is_pending(state))) {
    withheld = state;
    note = std::move(reason);
  }
}

TrialState standing_of(const Member& member) {
  const bool is_given_up = !is_pending(member.state) && !is_success(member.state);
  return member.is_provisional && !is_given_up ? TrialState::waiting : member.state;
}

bool is_settled(const StepView& view) {
  return !view.is_open && std::ranges::none_of(view.members, is_pending, &Member::state);
}

UpstreamValues upstream_values_of_needs(const Step& step,
                                        const std::map<std::string, StepView>& earlier) {
  UpstreamValues upstream_values;
  if (step.links) {
    for (const Need& need : step.links->needs) {
      NeedsReader(*step.links, upstream_values).add(earlier.at(need.step));
    }
  }
  return upstream_values;
}

UpstreamValues with_parent(UpstreamValues upstream_values, const Step& step, const Member& parent) {
  const Links& links = *step.links;
  const std::string& name = links.for_each.value().step;
  const auto is_inherited = [&](const Param& param) {
    const std::string_view source = std::string_view(param.name).substr(0, param.name.find('.'));
    return source != param.name && links.stems_from(source) &&
           !param.name.starts_with(fmt::format("{}.best.", source));
  };
  for (const Param& param : parent.params) {
    put(upstream_values.borrowed, is_inherited(param) ? param.name : name + "." + param.name,
        param.value);
  }
  for (const Param& link : parent.origin) {
    if (is_inherited(link)) {
      put(upstream_values.origin, link.name, link.value);
    }
  }
  put(upstream_values.origin, folder_link(name), {.text = to_string(parent.id)});
  add_stamp(upstream_values.origin, {&parent}, /*counts_attempts=*/!links.has_glob());
  for (const Reference& reference : links.references) {
    if (!parent.is_provisional && links.stems_from(reference.step) && !reference.is_to_best &&
        !reference.param.empty() &&
        find_value(upstream_values.borrowed, reference.name) == nullptr) {
      upstream_values.withhold(
          TrialState::skipped,
          fmt::format("trial {} has no value for {{{}}}", short_name(parent.id), reference.name));
    }
  }
  return upstream_values;
}

std::optional<double> mean_loss(const Step& step, std::span<const Member* const> trials) {
  double sum = 0;
  int count = 0;
  for (const Member* trial : trials) {
    sum += trial->objective.value_or(0);
    count += trial->objective ? 1 : 0;
  }
  if (count == 0) {
    return std::nullopt;
  }
  const double mean = sum / count;
  if (!std::isfinite(mean)) {
    return NAN;
  }
  return step.objective.value().maximize ? -mean : mean;
}

Params own_params(const Step& step, Params params) {
  if (step.links) {
    std::erase_if(params, [&](const Param& param) { return step.links->is_borrowed(param.name); });
  }
  return params;
}

}  // namespace sweepq
