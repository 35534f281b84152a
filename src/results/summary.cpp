#include "results/summary.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include <fmt/format.h>

#include "base/text.h"
#include "results/aggregates.h"
#include "results/missing_metrics.h"
#include "results/same_results.h"
#include "results/schedule.h"
#include "results/wording.h"

namespace sweepq {
namespace {

/// The trials that have something in common.
struct Matches {
  const TrialRow* first = nullptr;
  std::int64_t count = 0;

  explicit operator bool() const { return count > 0; }
  std::string example() const { return short_name(first->trial); }
};

Matches find_trials(const ResultSet& set, const std::function<bool(const TrialRow&)>& is_wanted) {
  Matches found;
  for (const TrialResult& result : set.results) {
    if (is_wanted(result.row) && found.count++ == 0) {
      found.first = &result.row;
    }
  }
  return found;
}

void remark_on_best(const ResultSet& set, Summary& summary) {
  if (const std::string best = best_that_ranks_differently(set); !best.empty()) {
    summary.lines.push_back(fmt::format(
        "the ranking is by the last value, and by the best it would differ; for that, "
        "give --{} {}",
        set.layout.objective.value().maximize ? "maximize" : "minimize", shell_quote(best)));
  }
}

void remark_on_schedule(const ResultSet& set, Summary& summary) {
  if (set.results.empty() || schedule_of(set.results.front().row).size() < 2) {
    return;
  }
  summary.lines.emplace_back(
      "a trial with a parent shows only its last values; the best was trained with these:");
  for (const std::string& stage : describe_schedule(set.results.front().row, set.layout.counter)) {
    summary.lines.push_back("  " + stage);
  }
}

void remark_on_criteria(const ResultSet& set, Summary& summary) {
  const auto count = [&set](std::optional<bool> TrialResult::* verdict, bool value) {
    return std::ranges::count(set.results, std::optional(value), verdict);
  };
  if (const auto on_front = count(&TrialResult::pareto, true); on_front > 0) {
    summary.lines.push_back(fmt::format("the Pareto front has {}, best {} first",
                                        count_of(on_front, "trial"),
                                        set.layout.objective.value().metric));
  }
  const auto infeasible = count(&TrialResult::feasible, false);
  const std::string conditions = join(set.layout.requirements, "; ");
  if (infeasible > 0 && count(&TrialResult::feasible, true) == 0) {
    summary.warnings.push_back(
        fmt::format("no trial meets `require` ({}), so none is the best", conditions));
  } else if (infeasible > 0) {
    summary.lines.push_back(
        fmt::format("`require` ({}) rules out {}", conditions, count_of(infeasible, "trial")));
  }
}

void remark_on_replacements(const ResultSet& set, Summary& summary) {
  for (const TrialState ending : {TrialState::failed, TrialState::stopped}) {
    const auto ended_so = [ending](const TrialRow& row) { return row.replacement == ending; };
    if (const Matches old = find_trials(set, ended_so)) {
      summary.all_succeeded = false;
      summary.warnings.push_back(fmt::format(
          "the table has the old result of {}, whose replacement {}; see `sweepq why {}`",
          count_of(old.count, "trial"), ending == TrialState::failed ? "failed" : "was stopped",
          old.example()));
    }
  }
}

void remark_on_endings(const ResultSet& set, Summary& summary) {
  using enum TrialState;
  const auto is_halted = [](const TrialRow& row) {
    return row.state == stopped && !row.note.empty();
  };
  if (const Matches halted = find_trials(set, is_halted)) {
    summary.lines.push_back("trials were stopped because " + halted.first->note);
  }
  if (const Matches failures =
          find_trials(set, [](const TrialRow& row) { return row.state == failed; })) {
    if (failures.first->is_withheld) {
      summary.warnings.push_back(failures.first->note);  // It never ran, so nothing was shown yet.
    }
    summary.lines.push_back(
        fmt::format("`sweepq why {}` explains a failure, and `sweepq retry {}` reruns what failed",
                    failures.example(), shell_quote(set.layout.experiment)));
  }
  const auto is_withheld = [](const TrialRow& row) {
    return row.state == skipped && row.is_withheld;
  };
  if (const Matches withheld = find_trials(set, is_withheld)) {
    summary.lines.push_back(
        fmt::format("{} was skipped: {}", withheld.example(), withheld.first->note));
  }
}

}  // namespace

void Summary::add(const ResultSet& set, const Workspace& workspace) {
  Counts counts;
  for (const TrialResult& result : set.results) {
    ++counts[result.row.state];
  }
  all_succeeded = all_succeeded && counts.successes() == counts.total() && !set.layout.is_stopped;
  if (!set.layout.remark.empty() && lacks_objective(set)) {
    all_succeeded = false;  // The search has ended with nothing to show.
  }
  std::ranges::move(warn_of_missing_metrics(set, workspace), std::back_inserter(warnings));
  remark_on_best(set, *this);
  if (const std::optional<std::string> warning = warn_of_same_results(set)) {
    warnings.push_back(*warning);
  }
  remark_on_replacements(set, *this);
  const std::int64_t reused = find_trials(set, &TrialRow::was_reused).count;
  lines.push_back(
      fmt::format("{}: {}{}", title_of(set.layout), describe_counts(counts),
                  set.layout.steps > 1 && reused > 0 ? fmt::format(" ({} reused)", reused) : ""));
  if (!set.layout.remark.empty()) {
    lines.push_back(set.layout.remark);
  }
  remark_on_criteria(set, *this);
  remark_on_endings(set, *this);
  remark_on_schedule(set, *this);
}

}  // namespace sweepq
