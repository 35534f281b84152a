#include "search/random_sampler.h"

#include <algorithm>
#include <string>

#include "base/hash.h"
#include "base/text.h"
#include "search/draws.h"
#include "search/grid.h"
#include "spec/identity.h"
#include "spec/input_limits.h"

namespace sweepq {

RandomSampler::RandomSampler(const Space& space, const Search& search, PointBuilder& builder)
    : space_(space), search_(search), builder_(builder), row_stream_(hash_bytes("", search.seed)) {
  for (const std::string& name : space.names) {
    streams_.emplace_back(hash_bytes(name, search.seed));
  }
  for (const Parameter* parameter : all_parameters(space.params)) {
    add_lottery(*parameter);
  }
}

bool RandomSampler::next(Params& point) {
  while (!remaining_ && seen_.size() < space_.size() && should_keep_drawing()) {
    builder_.start(row_stream_.below(space_.rows ? space_.rows->size() : 1));
    draw_group(space_.params);
    if (!builder_.finish(point)) {
      ++exclusions_;
    } else if (seen_.insert(hash_params(point)).second) {
      return true;
    } else {
      ++repeats_;
    }
  }
  if (!remaining_) {
    list_remaining_points();
  }
  if (remaining_->empty()) {
    return false;
  }
  const std::uint64_t index = remaining_->back().second;
  remaining_->pop_back();
  return grid_point(space_, index, builder_, point);
}

std::size_t RandomSampler::Lottery::draw(Random& random) const {
  const double ticket = random.uniform() * summed_weights.back();
  const auto winner = std::upper_bound(summed_weights.begin(), summed_weights.end() - 1, ticket);
  return indices[static_cast<std::size_t>(winner - summed_weights.begin())];
}

void RandomSampler::add_lottery(const Parameter& parameter) {
  std::vector<std::pair<std::string, std::size_t>> alternatives;
  const auto* choices = std::get_if<Choices>(&parameter.domain);
  if (choices != nullptr) {
    for (const Value& value : choices->values) {
      alternatives.emplace_back(encode_params({{"", value}}), alternatives.size());
    }
  } else if (const auto* cases = std::get_if<Cases>(&parameter.domain)) {
    for (const Case& one : *cases) {
      alternatives.emplace_back(one.label, alternatives.size());
    }
  }
  std::ranges::sort(alternatives);
  double sum = 0;
  for (const auto& [spelling, index] : alternatives) {
    sum += choices == nullptr || choices->weights.empty() ? 1 : choices->weights[index];
    lotteries_[&parameter].indices.push_back(index);
    lotteries_[&parameter].summed_weights.push_back(sum);
  }
}

void RandomSampler::draw_group(const Group& group) {
  for (const Parameter& parameter : group.parameters) {
    Random& random = streams_[parameter.slot];
    if (const auto* choices = std::get_if<Choices>(&parameter.domain)) {
      builder_.set(parameter, choices->values[lotteries_.at(&parameter).draw(random)]);
    } else if (const auto* range = std::get_if<Range>(&parameter.domain)) {
      builder_.set_text(parameter, range->at(random.below(range->count)));
    } else if (const auto* distribution = std::get_if<Distribution>(&parameter.domain)) {
      builder_.set_text(parameter, draw(*distribution, random));
    } else if (const auto* cases = std::get_if<Cases>(&parameter.domain)) {
      const Case& chosen = (*cases)[lotteries_.at(&parameter).draw(random)];
      builder_.enter_case(parameter, chosen);
      draw_group(chosen.group);
    } else {
      builder_.set_formula(parameter, std::get<Expression>(parameter.domain));
    }
  }
}

/// The allowance for wasted draws grows with the points found, so a search ends in bounded time.
bool RandomSampler::should_keep_drawing() const {
  constexpr std::uint64_t least_allowance = 1000;
  constexpr std::uint64_t most_allowance = 1'000'000;
  const std::uint64_t wasted = repeats_ + exclusions_;
  if (space_.size() <= most_trials) {  // Listing the rest costs no more than this.
    return wasted < std::max(least_allowance, space_.size());
  }
  return wasted < most_allowance + (100 * seen_.size());
}

void RandomSampler::list_remaining_points() {
  remaining_.emplace();
  if (space_.size() > most_trials) {
    if (repeats_ > seen_.size()) {
      return;  // Such as a normal distribution with a coarse `q`: all likely points were drawn.
    }
    throw Error(space_.exclude.empty() ? search_.where : space_.exclude.front().where(),
                "`exclude` rejects nearly every point: " + std::to_string(exclusions_) +
                    " were rejected to find " +
                    count_of(static_cast<long long>(seen_.size()), "point"),
                "narrow the parameters, or compute one from the others with `expr`");
  }
  Params point;
  for (std::uint64_t index = 0; index < space_.size() && seen_.size() < space_.size(); ++index) {
    if (grid_point(space_, index, builder_, point) && !seen_.contains(hash_params(point))) {
      remaining_->emplace_back(Random(hash_params(point) ^ search_.seed).next(), index);
    }
  }
  std::ranges::sort(*remaining_);
}

}  // namespace sweepq
