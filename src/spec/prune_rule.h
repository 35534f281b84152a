#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/enum_names.h"
#include "base/error.h"
#include "spec/document.h"

namespace sweepq {

/// When a poor trial is stopped early. docs/search.md gives the rules.
struct PruneRule {
  enum class Method : std::uint8_t { bandit, median, truncation, asha, hyperband };

  Method method = Method::median;
  /// The metric that says how far a trial has come. Without it, reports are counted from 1.
  std::optional<std::string> step;

  // bandit, median and truncation judge at each multiple of `interval` that is at least `delay`.
  int interval = 1;
  int delay = 0;
  /// bandit has exactly one of these two.
  std::optional<double> slack_factor;
  std::optional<double> slack_amount;
  /// truncation stops this many per cent.
  int percentage = 0;
  bool exclude_finished = false;

  // asha and hyperband judge at `min_steps` times each power of `eta`, below `max_steps`.
  int min_steps = 1;
  /// hyperband always has it.
  std::optional<int> max_steps;
  double eta = 3;
  /// asha: there are this many rungs, at `max_steps` over each power of `eta`.
  std::optional<int> rungs;
  /// Whether a trial is judged by its value at the rung, and not by its best so far.
  bool strict = true;
  /// W&B's rule: each later report is judged again at the last rung that was passed. In return, one
  /// more trial passes a rung, and so does every tie.
  bool recheck = false;

  SourcePosition where;

  bool has_rungs() const { return method == Method::asha || method == Method::hyperband; }
  bool operator==(const PruneRule&) const = default;
};

inline constexpr auto prune_method_names =
    name_values<PruneRule::Method>("bandit", "median", "truncation", "asha", "hyperband");

/// Reads the value of `prune`: a map, or a method's name alone.
PruneRule read_prune_rule(const Node& node);

}  // namespace sweepq
