#include "search/trials.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "search/filters.h"
#include "search/grid.h"
#include "search/point_builder.h"
#include "search/random_sampler.h"
#include "search/sobol_sampler.h"
#include "search/start_sampler.h"
#include "spec/identity.h"
#include "spec/input_limits.h"
#include "spec/invocation.h"
#include "spec/job_list.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

void refuse_too_many(const Step& step, std::uint64_t most_points) {
  const Space& space = step.space;
  const bool is_grid = step.search.method == Search::Method::grid;
  // A grid may have to look at every point to find those that are not excluded.
  const std::uint64_t points =
      is_grid && !space.exclude.empty() ? space.size() : std::min(space.size(), most_points);
  const std::uint64_t trials =
      product_of_sizes(points, std::max<std::size_t>(space.seeds.size(), 1));
  if (trials > most_trials) {
    throw Error(
        step.search.where,
        fmt::format("there would be {} trials, and the limit is {}",
                    trials == countless ? "over 10^19" : std::to_string(trials), most_trials),
        is_grid ? "sample them with `--search random --trials N`, or list fewer values"
                : "ask for fewer trials or seeds");
  }
}

std::unique_ptr<Sampler> make_sampler(const Step& step, PointBuilder& builder) {
  if (step.search.method == Search::Method::random) {
    return std::make_unique<RandomSampler>(step.space, step.search, builder);
  }
  if (step.search.method == Search::Method::sobol) {
    return std::make_unique<SobolSampler>(step.space, step.search, builder);
  }
  return std::make_unique<GridSampler>(step.space, builder);
}

void check_trial_of_row(const Step& step, const Params& params, std::size_t row) {
  try {
    check_trial(step, params);
  } catch (const MissingValue& missing) {
    const auto& rows = step.space.rows;
    if (!rows || std::ranges::count(rows->columns(), missing.name()) == 0) {
      throw;
    }
    throw Error(rows->where(row), "the cell under " + in_quotes(missing.name()) + " is empty",
                "fill it in, or give a default as a constant in `params` or with -p");
  }
}

void for_each_point(const Step& step, const std::function<void(const PlannedTrial&)>& visit) {
  const std::uint64_t most_points =
      step.search.trials.value_or(step.search.is_open_ended() ? first_points_listed : countless);
  refuse_too_many(step, most_points);
  const Space& space = step.space;
  PointBuilder builder(space);
  PlannedTrial trial;
  bool has_visited = false;
  const auto offer = [&] {
    if (passes(trial.params, space.only)) {
      check_trial_of_row(step, trial.params, builder.row());
      trial.id = trial_id(step, trial.params);
      visit(trial);
      has_visited = true;
    }
  };

  std::unique_ptr<Sampler> sampler = make_sampler(step, builder);
  if (!step.search.start.empty()) {
    sampler = std::make_unique<StartSampler>(space, step.search, builder, std::move(sampler));
  }
  std::uint64_t points = 0;
  for (; points < most_points && sampler->next(trial.params); ++points) {
    if (space.seeds.empty()) {
      offer();
      continue;
    }
    trial.params.push_back({"seed"});
    for (const Value& seed : space.seeds) {
      trial.params.back().value = seed;
      offer();
    }
  }
  if (points == 0) {
    throw Error(space.exclude.at(0).where(), "`exclude` leaves no trials", "loosen its rules");
  }
  if (!has_visited) {
    throw Error({"--only"}, "no trial has these values",
                "`sweepq plan` lists those that there are");
  }
}

}  // namespace

void for_each_entry(const Step& step, const std::function<void(const PlannedTrial&)>& visit) {
  if (step.search.is_adaptive()) {
    return;
  }
  if (!step.jobs) {
    for_each_point(step, visit);
    return;
  }
  for (std::size_t index = 0; index < step.jobs->size(); ++index) {
    const TrialId id = step.jobs->id(index);
    visit({id, step.jobs->params(index), step.jobs->index_of(id) != index});
  }
}

void for_each_trial(const Step& step, const std::function<void(const PlannedTrial&)>& visit) {
  for_each_entry(step, [&visit](const PlannedTrial& trial) {
    if (!trial.is_repeat) {
      visit(trial);
    }
  });
}

std::vector<PlannedTrial> trials_of_point(const Step& step, const Params& point) {
  std::vector<PlannedTrial> trials;
  for (std::size_t i = 0; i < std::max<std::size_t>(step.space.seeds.size(), 1); ++i) {
    Params params = point;
    if (!step.space.seeds.empty()) {
      params.push_back({"seed", step.space.seeds[i]});
    }
    if (passes(params, step.space.only)) {
      check_trial(step, params);
      const TrialId id = trial_id(step, params);
      trials.push_back({id, std::move(params)});
    }
  }
  return trials;
}

Params point_of_trial(const Step& step, Params params) {
  if (!step.space.seeds.empty()) {
    std::erase_if(params, [](const Param& param) { return param.name == "seed"; });
  }
  return params;
}

}  // namespace sweepq
