#include "engine/pruning.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "engine/trial_kind.h"
#include "engine/upstream.h"
#include "search/trials.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

RunKey run_key_of(const Step& step, const Params& params) {
  const std::vector<Value>& seeds = step.space.seeds;
  const Value* seed = find_value(params, "seed");
  const auto place = seed == nullptr ? seeds.end() : std::ranges::find(seeds, *seed);
  return {hash_params(point_of_trial(step, params)),
          place == seeds.end() ? 0 : static_cast<int>(place - seeds.begin())};
}

/// The length of a trial as the spec states it, in the pruner's steps.
std::optional<double> stated_length(const Step& step, const Params& params) {
  if (step.progress && step.progress->total && step.progress->metric == step.prune->step) {
    return total_steps(step, params);
  }
  return step.prune->max_steps;
}

}  // namespace

Pruning::Pruning(const Step& step) : step_(&step), pruner_(*step.prune, step.objective.value()) {}

void Pruning::recall(const Params& params, std::span<const SeriesUpdate> attempts,
                     std::optional<Duration> success) {
  const RunKey key = run_key_of(*step_, params);
  pruner_.start(key);
  for (const SeriesUpdate& update : attempts) {
    learn_from(update);
    if (success) {
      comparable_.note_success(update.basis);
    }
    if (is_held_back(update.basis, update.fit)) {
      continue;
    }
    for (const SeriesPoint& point : update.points) {
      pruner_.recall(key, point.step, point.value);
      note_report(key);
    }
    pruner_.finish(key);
  }
  finish(key, success);
}

void Pruning::add(TrialId trial, Params params, Params origin, Duration now) {
  const RunKey key = run_key_of(*step_, params);
  runs_[trial] = {std::move(params), std::move(origin), key, now};
}

void Pruning::start_afresh(TrialId trial) {
  Run& run = runs_.at(trial);
  run.is_afresh = true;
  pruner_.start(run.key);
}

void Pruning::hear(TrialId trial, const SeriesUpdate& update, Duration now) {
  Run& run = runs_.at(trial);
  if (update.replaces_earlier) {
    take_back(run);
  }
  run.basis = update.basis;
  run.fit = update.fit;
  learn_from(update);
  std::vector<SeriesPoint>& points = run.held_back;
  points.insert(points.end(), update.points.begin(), update.points.end());
  const std::size_t held =
      std::min(points.size(), comparable_.count_to_hold_back(run.basis, run.fit));
  const auto end = points.end() - static_cast<std::ptrdiff_t>(held);
  std::for_each(points.begin(), end,
                [&](const SeriesPoint& point) { report(run, point, update.counter, now); });
  points.erase(points.begin(), end);
}

void Pruning::learn_from(const SeriesUpdate& update) {
  if (!comparable_.learn_from(update)) {
    return;
  }
  for (auto& [trial, run] : runs_) {
    if (run.heard > 0 && is_held_back(run.basis, run.fit)) {
      take_back(run);
    }
  }
}

bool Pruning::is_held_back(SeriesUpdate::Basis basis, int fit) const {
  return comparable_.count_to_hold_back(basis, fit) == ComparableReports::all;
}

/// The pruner can forget a run only as a whole, so what a resumed one has told it stands.
void Pruning::take_back(Run& run) {
  run.held_back.clear();
  if (run.is_afresh) {
    pruner_.start(run.key);
    run.stop.reset();
    run.heard = 0;
  }
  run.to_skip = run.heard;
}

void Pruning::report(Run& run, const SeriesPoint& point, const std::string& counter, Duration now) {
  if (run.to_skip > 0) {
    --run.to_skip;
    return;
  }
  ++run.heard;
  std::optional<PruneDecision> decision = pruner_.report(run.key, point.step, point.value);
  note_report(run.key);
  run.progress = step_->progress ? point.step : std::nullopt;
  if (run.stop) {
    run.stop->last_report = now;
  } else if (decision) {
    if (!step_->prune->step && point.step) {
      decision->reason += fmt::format("; that was at {} {:.15g}", counter, *point.step);
    }
    run.stop = {decision->reason, pruner_.furthest(run.key), now};
  }
}

void Pruning::remove(TrialId trial, std::optional<Duration> success) {
  const Run& run = runs_.at(trial);
  if (success) {
    comparable_.note_success(run.basis);
  }
  if (!is_held_back(run.basis, run.fit)) {
    for (const SeriesPoint& point : run.held_back) {
      pruner_.recall(run.key, point.step, point.value);
      note_report(run.key);
    }
  }
  finish(run.key, success);
  runs_.erase(trial);
}

std::vector<Pruning::Decision> Pruning::decide(Duration now) {
  std::vector<Decision> decisions;
  is_waiting_ = false;
  for (const auto& [trial, run] : runs_) {
    if (!run.stop || !run.may_be_stopped || is_at_stated_end(run)) {
      continue;
    }
    // A trial that neither ends nor reports for much longer than any has run is not finishing.
    const Duration longest = std::max(longest_success_, run.stop->last_report - run.began);
    const Duration patience = (longest_success_ > 0ms ? 10s : 30s) + (2 * longest);
    if (may_be_finishing(run) && now - run.stop->last_report < patience) {
      is_waiting_ = true;
    } else {
      decisions.push_back(stop_point(run, run.stop->reason, now));
    }
  }
  return decisions;
}

void Pruning::note_report(RunKey key) {
  if (const std::optional<double> step = pruner_.furthest(key)) {
    last_step_.note_report(*step);
  }
}

void Pruning::finish(RunKey key, std::optional<Duration> success) {
  if (const std::optional<double> step = pruner_.furthest(key); step && success) {
    last_step_.note_end(*step);
  }
  longest_success_ = std::max(longest_success_, success.value_or(0ms));
  pruner_.finish(key);
}

bool Pruning::is_at_stated_end(const Run& run) const {
  const auto completes = [this](std::optional<double> done, std::optional<double> total) {
    return done && total && last_step_.completes(*done, *total);
  };
  return completes(pruner_.furthest(run.key), stated_length(*step_, run.params)) ||
         (!step_->prune->step && completes(run.progress, total_steps(*step_, run.params)));
}

bool Pruning::may_be_finishing(const Run& run) const {
  const std::optional<double> step = pruner_.furthest(run.key);
  if (!step || (step_->progress && step_->progress->total && stated_length(*step_, run.params))) {
    return false;
  }
  // A run that is ahead of all others is always at the furthest step, and must be pruned too.
  const bool has_gone_on = run.stop && step != run.stop->step;
  return last_step_.is_likely(*step, run.params) || (!has_gone_on && last_step_.is_furthest(*step));
}

Pruning::Decision Pruning::stop_point(const Run& run, const std::string& reason, Duration now) {
  Decision decision{.reason = reason};
  const Params point = point_of_trial(*step_, own_params(*step_, run.params));
  for (const PlannedTrial& seed : trials_of_point(*step_, point)) {
    const TrialId trial = trial_id(*step_, seed.id, run.origin);
    if (const auto found = runs_.find(trial); found != runs_.end()) {
      Run& other = found->second;
      // A seed that is ahead of this one is left to finish, or is pruned at its next step.
      if (&other != &run && (is_at_stated_end(other) || may_be_finishing(other))) {
        other.stop = other.stop.value_or(PendingStop{reason, pruner_.furthest(other.key), now});
        is_waiting_ = true;
        continue;
      }
      other.may_be_stopped = false;
    }
    decision.trials.push_back(trial);
  }
  return decision;
}

}  // namespace sweepq
