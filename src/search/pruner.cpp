#include "search/pruner.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/random.h"
#include "search/prune_verdict.h"
#include "search/scoreboard.h"

namespace sweepq {
namespace {

using Method = PruneRule::Method;

/// Sums of losses this large cannot overflow.
constexpr double largest_loss = 1e290;

/// The value of an aggregate after each of a run's reports.
class RunningAggregate {
 public:
  double add(const Aggregate& aggregate, double value) {
    if (aggregate.kind != Aggregate::Kind::mean) {
      peak_ = aggregate.prefers(value, peak_) ? value : peak_;
      return peak_;
    }
    if (window_.size() == aggregate.window) {
      window_.erase(window_.begin());
    }
    window_.push_back(value);
    return std::reduce(window_.begin(), window_.end()) / static_cast<double>(window_.size());
  }

 private:
  double peak_ = NAN;
  std::vector<double> window_;
};

/// Where reports are counted, this finds those that a run repeats after going back to a checkpoint.
class RepeatFinder {
 public:
  void note_end_of_attempt() { is_new_attempt_ = true; }

  bool is_repeat(double step) {
    // An attempt that starts where the first did counts its steps anew.
    const bool is_behind = std::exchange(is_new_attempt_, false)
                               ? step > first_
                               : is_catching_up_ && step >= previous_;
    is_catching_up_ = is_behind && step <= furthest_;
    furthest_ = is_catching_up_ ? furthest_ : step;
    first_ = std::min(first_, step);
    previous_ = step;
    return is_catching_up_;
  }

 private:
  double first_ = HUGE_VAL;
  double previous_ = 0;
  double furthest_ = 0;
  bool is_new_attempt_ = false;
  bool is_catching_up_ = false;
};

/// All that a run has reported, in short.
struct Tally {
  RunningAggregate aggregate;
  RepeatFinder repeats;
  /// Its step, or the number of reports.
  std::optional<double> furthest;
  double latest = worst_loss;
  double best = worst_loss;
  double finite_sum = 0;
  double finite_count = 0;

  void add(double loss) {
    if (!std::isfinite(loss)) {
      latest = worst_loss;
      return;
    }
    latest = std::clamp(loss, -largest_loss, largest_loss);
    best = std::min(best, latest);
    finite_sum += latest;
    ++finite_count;
  }

  double mean() const { return finite_count == 0 ? worst_loss : finite_sum / finite_count; }
};

Score score_of(const PruneRule& rule, const Tally& tally) {
  if (rule.method == Method::bandit) {
    return {.own = tally.best, .shown = tally.best};
  }
  if (rule.method == Method::median) {
    return {.own = tally.best, .shown = tally.mean()};
  }
  return {.own = tally.latest, .shown = tally.latest};
}

/// In rising order.
std::vector<double> rungs_of(const PruneRule& rule) {
  constexpr double furthest_step = 1e15;
  std::vector<double> rungs;
  if (rule.rungs) {
    const double full = rule.max_steps.value();
    for (int k = 1; k <= *rule.rungs && full >= std::pow(rule.eta, k); ++k) {
      rungs.push_back(std::floor(full / std::pow(rule.eta, k)));
    }
    std::ranges::reverse(rungs);
  } else {
    const double end = rule.max_steps ? *rule.max_steps : furthest_step;
    for (int k = 0; rule.min_steps * std::pow(rule.eta, k) < end; ++k) {
      rungs.push_back(std::floor(rule.min_steps * std::pow(rule.eta, k)));
    }
  }
  rungs.erase(std::ranges::unique(rungs).begin(), rungs.end());
  return rungs;
}

/// Points that are compared with each other. Only hyperband has several.
struct Bracket {
  std::vector<double> rungs;
  /// Its share of the points, and those of the brackets before it.
  double summed_shares = 1;
  Scoreboard board;
};

/// Each bracket lacks the first rung of the one before, and the last has none. Their shares are
/// those of Li et al., "Hyperband" (2018), which give each about the same number of steps in all.
std::vector<Bracket> hyperband_brackets(const PruneRule& rule) {
  const std::vector<double> rungs = rungs_of(rule);
  std::vector<Bracket> brackets;
  double sum = 0;
  for (std::ptrdiff_t skipped = 0; skipped <= std::ssize(rungs); ++skipped) {
    const auto halvings = static_cast<double>(std::ssize(rungs) - skipped);
    sum += std::pow(rule.eta, halvings) / (halvings + 1);
    brackets.push_back({{rungs.begin() + skipped, rungs.end()}, sum, Scoreboard(true)});
  }
  return brackets;
}

std::vector<Bracket> brackets_of(const PruneRule& rule) {
  if (rule.method == Method::hyperband) {
    return hyperband_brackets(rule);
  }
  return {{.rungs = rule.has_rungs() ? rungs_of(rule) : std::vector<double>{},
           .board = Scoreboard(!rule.exclude_finished)}};
}

}  // namespace

class Pruner::State {
 public:
  State(PruneRule rule, Objective objective)
      : rule_(std::move(rule)),
        objective_(std::move(objective)),
        aggregate_(parse_aggregate(objective_.metric)),
        brackets_(brackets_of(rule_)) {}

  void start(RunKey run) {
    tallies_[run.point].erase(run.seed);
    bracket_of(run.point).board.restart(run.point, run.seed);
  }

  void finish(RunKey run) {
    bracket_of(run.point).board.finish(run.point, run.seed);
    if (furthest(run)) {
      tallies_[run.point][run.seed].repeats.note_end_of_attempt();
    }
  }

  std::optional<double> furthest(RunKey run) const {
    const auto point = tallies_.find(run.point);
    const bool is_known = point != tallies_.end() && point->second.contains(run.seed);
    return is_known ? point->second.at(run.seed).furthest : std::nullopt;
  }

  /// Returns whether the point is now to be judged.
  bool record(RunKey run, std::optional<double> reported_step, double value) {
    Tally& tally = tallies_[run.point][run.seed];
    if (!rule_.step && reported_step && tally.repeats.is_repeat(*reported_step)) {
      return false;
    }
    const std::optional<double> step = rule_.step ? reported_step : tally.furthest.value_or(0) + 1;
    if (!step || !std::isfinite(*step) || step <= tally.furthest) {
      return false;
    }
    Bracket& bracket = bracket_of(run.point);
    const double checkpoint_before = last_checkpoint(bracket, tally.furthest.value_or(0));
    const double checkpoint = last_checkpoint(bracket, *step);
    tally.furthest = step;
    value = aggregate_ ? tally.aggregate.add(*aggregate_, value) : value;
    tally.add(objective_.maximize ? -value : value);
    if (checkpoint == checkpoint_before) {
      return rule_.recheck && checkpoint > 0;
    }
    bracket.board.extend(run.point, run.seed, checkpoint, score_of(rule_, tally));
    // Only the slowest seed moves its point on.
    return bracket.board.common_step(run.point) > checkpoint_before;
  }

  std::optional<PruneDecision> judge(RunKey run) {
    if (rule_.max_steps && tallies_[run.point][run.seed].furthest >= *rule_.max_steps) {
      return std::nullopt;
    }
    Scoreboard& board = bracket_of(run.point).board;
    const double step = board.common_step(run.point);
    const std::optional<Score> score = board.score(run.point, step);
    if (!score) {
      return std::nullopt;
    }
    const double own = rule_.strict ? score->own : best_by_now(run.point);
    auto reason = reason_to_prune(rule_, objective_, {step, own, board.ranking(step)});
    if (!reason) {
      return std::nullopt;
    }
    if (tallies_[run.point].size() > 1) {
      *reason += "; values are means over seeds";
    }
    return PruneDecision{step, std::move(*reason)};
  }

 private:
  Bracket& bracket_of(std::uint64_t point) {
    const double ticket = Random(point).uniform() * brackets_.back().summed_shares;
    return *std::ranges::lower_bound(brackets_, ticket, {}, &Bracket::summed_shares);
  }

  /// The last step up to this one at which the rule judges, or else 0.
  double last_checkpoint(const Bracket& bracket, double step) const {
    if (rule_.has_rungs()) {
      const auto next = std::ranges::upper_bound(bracket.rungs, step);
      return next == bracket.rungs.begin() ? 0 : *std::prev(next);
    }
    const double multiple = std::floor(step / rule_.interval) * rule_.interval;
    return multiple >= rule_.delay ? multiple : 0;
  }

  /// The mean of the seeds' best values, even those from after the rung.
  double best_by_now(std::uint64_t point) {
    double sum = 0;
    double count = 0;
    for (const auto& [seed, tally] : tallies_[point]) {
      if (tally.furthest) {
        sum += tally.best;
        ++count;
      }
    }
    return sum / count;
  }

  PruneRule rule_;
  Objective objective_;
  std::optional<Aggregate> aggregate_;
  std::vector<Bracket> brackets_;
  std::unordered_map<std::uint64_t, std::map<int, Tally>> tallies_;
};

Pruner::Pruner(const PruneRule& rule, const Objective& objective)
    : state_(std::make_unique<State>(rule, objective)) {}
Pruner::Pruner(Pruner&&) noexcept = default;
Pruner& Pruner::operator=(Pruner&&) noexcept = default;
Pruner::~Pruner() = default;

void Pruner::start(RunKey run) {
  state_->start(run);
}

std::optional<PruneDecision> Pruner::report(RunKey run, std::optional<double> step, double value) {
  return state_->record(run, step, value) ? state_->judge(run) : std::nullopt;
}

void Pruner::recall(RunKey run, std::optional<double> step, double value) {
  state_->record(run, step, value);
}

std::optional<double> Pruner::furthest(RunKey run) const {
  return state_->furthest(run);
}

void Pruner::finish(RunKey run) {
  state_->finish(run);
}

}  // namespace sweepq
