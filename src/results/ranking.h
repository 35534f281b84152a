#pragma once

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/api.h"
#include "spec/value.h"

namespace sweepq {

struct TrialResult {
  TrialRow row;
  Params params;
};

/// One experiment's trials.
struct ResultSet {
  Layout layout;
  std::vector<TrialResult> results;
};

struct Spread {
  double mean = 0;
  /// Of the sample. Nothing for a single value.
  std::optional<double> deviation;
};

/// Trials that have some parameters' values in common.
struct ResultGroup {
  Params params;
  std::vector<TrialId> trials;
  /// The metrics are over these only.
  int successes = 0;
  std::map<std::string, Spread, std::less<>> metrics;
};

/// A metric, a parameter, or one of `trial`, `state`, `attempts`, `exit_code` and `seconds`.
struct SortKey {
  std::string name;
  bool descending = false;
};

/// Numbers by value, so that `1e-3` is `0.001`; then text.
std::weak_ordering compare_values(const Value& one, const Value& other);

/// `NAME`, `NAME:asc` or `NAME:desc`. The objective's own direction is its default.
SortKey parse_sort_key(const std::string& text, const Layout& layout);

/// Every name that can be sorted or filtered by.
std::vector<std::string> column_names(const ResultSet& set);

void require_known(const std::string& name, const std::vector<std::string>& known,
                   const char* flag);

/// The value that a `SortKey` of this name goes by. A metric that is not finite has none.
std::optional<Value> look_up(const TrialResult& result, std::string_view name);

/// Best first: trials that succeeded before the rest, and NaN or no value last. With seeds, by
/// the mean of a trial's point. Without an objective, the order is left alone.
void rank(ResultSet& set);

void sort(std::vector<TrialResult>& results, const SortKey& key);
void sort(std::vector<const TrialResult*>& results, const SortKey& key);

/// By those parameters, or by all but the seed.
std::vector<ResultGroup> group(const ResultSet& set, const std::vector<std::string>& by);

void sort(std::vector<ResultGroup>& groups, const SortKey& key);

}  // namespace sweepq
