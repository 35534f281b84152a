#include "results/same_results.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/hash.h"
#include "base/text.h"

namespace sweepq {
namespace {

using NameList = std::vector<std::string>;

/// A trial that succeeded, and a hash of the metrics that say what it computed.
struct Computed {
  const TrialResult* result = nullptr;
  std::uint64_t hash = 0;
};

/// Picks the metrics that two runs of the same computation agree on.
class ResultMetrics {
 public:
  explicit ResultMetrics(const Layout& layout) : layout_(layout) {}

  /// Nothing for a trial that has none, or has diverged.
  std::optional<std::uint64_t> hash_of(const TrialResult& result) {
    std::optional<std::uint64_t> hash;
    for (const auto& [name, value] : result.row.metrics) {
      if (!is_result(name, result)) {
        continue;
      }
      if (!std::isfinite(value)) {
        return std::nullopt;
      }
      hash = hash_bytes(name, hash.value_or(0) ^ std::hash<double>()(value));
    }
    return hash;
  }

  /// The objectives, or else every result but those that count steps.
  std::vector<double> main_values(const TrialResult& result) {
    static const RE2 counter("(?i)(^|[^a-z])(epoch|step|iter|iteration|progress|total)s?$");
    std::vector<double> values;
    for (const auto& [name, value] : result.row.metrics) {
      if (layout_.objective ? is_objective(name)
                            : is_result(name, result) && name != layout_.counter &&
                                  !RE2::PartialMatch(name, counter)) {
        values.push_back(value);
      }
    }
    return values;
  }

 private:
  bool is_objective(const std::string& name) const {
    return (layout_.objective && layout_.objective->metric == name) ||
           std::ranges::count(layout_.further_objectives, name, &Objective::metric) > 0;
  }

  bool is_result(const std::string& name, const TrialResult& result) {
    static const RE2 of_the_machine(
        "(?i)(^|[^a-z])((run|wall)?time(stamp)?|sec(ond)?s?|ms|elapsed|duration|speed|throughput|"
        "latency|fps|mem(ory)?)($|[^a-z])");
    if (is_objective(name)) {
      return true;
    }
    const auto [known, is_new] = is_of_the_machine_.try_emplace(name);
    if (is_new) {
      known->second = RE2::PartialMatch(name, of_the_machine);
    }
    // A script may print a parameter that it does not use.
    return !known->second && find_value(result.params, name) == nullptr;
  }

  const Layout& layout_;
  std::map<std::string, bool> is_of_the_machine_;
};

/// Roughly how unlikely a tie in this value is. 0, 1 and 100 are where scores saturate.
double digits_of(double value) {
  if (value == 0 || value == 1 || value == 100) {
    return 0.5;
  }
  const std::string text = fmt::format("{:.9e}", std::abs(value));
  const std::size_t last = text.find_last_not_of("0.", text.find('e') - 1);
  return static_cast<double>(std::max<std::size_t>(last, 1));
}

/// 0.9711111111 has many digits, but it is 437 of 450, which another model may well get too.
bool is_too_fine_to_tie(double value) {
  constexpr int most_samples = 2000;
  constexpr double rounding = 1e-7;
  for (int samples = 1; samples <= most_samples; ++samples) {
    if (std::abs(std::remainder(value * samples, 1)) < rounding * samples) {
      return false;
    }
  }
  return digits_of(value) >= 6;
}

class SameResultsFinder {
 public:
  SameResultsFinder(const ResultSet& set, bool has_more_to_come)
      : layout_(set.layout), metrics_(set.layout), has_more_to_come_(has_more_to_come) {
    for (const TrialResult& result : set.results) {
      if (result.row.state != TrialState::succeeded) {
        continue;
      }
      if (const std::optional<std::uint64_t> hash = metrics_.hash_of(result)) {
        trials_.push_back({&result, *hash});
      }
    }
  }

  /// The parameters that have no effect.
  NameList find() {
    NameList suspects = varying_within_ties();
    if (!have_no_effect(suspects)) {
      // Some of the ties may be by chance.
      std::erase_if(suspects, [this](const std::string& name) { return !have_no_effect({name}); });
    }
    return suspects;
  }

  /// One of the trials that repeat another's results.
  TrialId example() const { return example_; }

 private:
  NameList varying_within_ties() const {
    std::unordered_map<std::uint64_t, const Params*> first_with;
    std::set<std::string_view> names;
    const auto add_differences = [&](const Params& one, const Params& other) {
      for (const Param& param : one) {
        const Value* value = find_value(other, param.name);
        if (value == nullptr || *value != param.value) {
          names.insert(param.name);
        }
      }
    };
    for (const Computed& trial : trials_) {
      const Params& params = trial.result->params;
      if (const auto [first, is_new] = first_with.try_emplace(trial.hash, &params); !is_new) {
        add_differences(params, *first->second);
        add_differences(*first->second, params);
      }
    }
    for (const std::string& seed : layout_.seed_names) {
      names.erase(seed);
    }
    return {names.begin(), names.end()};
  }

  bool have_no_effect(const NameList& names) {
    if (names.empty()) {
      return false;
    }
    std::unordered_map<std::uint64_t, std::uint64_t> results_by_other_values;
    std::vector<const Computed*> repeats;
    for (const Computed& trial : trials_) {
      const auto [first, is_new] =
          results_by_other_values.try_emplace(point_key(trial.result->params, names), trial.hash);
      if (first->second != trial.hash) {
        return false;
      }
      if (!is_new) {
        repeats.push_back(&trial);
      }
    }
    return are_beyond_chance(repeats);
  }

  bool are_beyond_chance(const std::vector<const Computed*>& repeats) {
    const double enough_digits = has_more_to_come_ ? 5 : 2;
    // A script that ignores its seed repeats one tie for each seed.
    std::unordered_set<std::uint64_t> ties;
    double digits = 0;
    for (const Computed* repeat : repeats) {
      const TrialResult& result = *repeat->result;
      const std::vector<double> values = metrics_.main_values(result);
      if (values.empty() ||
          !ties.insert(point_key(result.params, layout_.seed_names) ^ repeat->hash).second) {
        continue;
      }
      digits += digits_of(std::ranges::max(values, {}, digits_of));
      if (ties.size() > 1 ? digits >= enough_digits
                          : !has_more_to_come_ && std::ranges::any_of(values, is_too_fine_to_tie)) {
        example_ = result.row.trial;
        return true;
      }
    }
    return false;
  }

  const Layout& layout_;
  ResultMetrics metrics_;
  bool has_more_to_come_;
  std::vector<Computed> trials_;
  TrialId example_{};
};

}  // namespace

std::optional<std::string> warn_of_same_results(const ResultSet& set, bool has_more_to_come) {
  SameResultsFinder finder(set, has_more_to_come);
  const NameList names = finder.find();
  if (names.empty()) {
    return std::nullopt;
  }
  const bool is_one = names.size() == 1;
  return fmt::format(
      "in {0}, trials with different values of '{1}' give exactly the same results{2}, so {3} to "
      "have no effect; check that the script gets and uses {4} (`sweepq why {5}` shows a command)",
      title_of(set.layout), join(names, "', '"), has_more_to_come ? " so far" : "",
      is_one ? "it seems" : "they seem", is_one ? "it" : "them", short_name(finder.example()));
}

std::optional<std::string> warn_of_same_results(const ResultSet& set) {
  return warn_of_same_results(set, std::ranges::any_of(set.results, [](const TrialResult& result) {
                                return is_pending(result.row.state);
                              }));
}

}  // namespace sweepq
