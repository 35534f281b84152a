#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_fwd.h"
#include "results/ranking.h"
#include "web/query.h"

namespace sweepq::web {

/// One step's trials as they were at one time, best first. Several threads may use it at once.
class TrialTable {
 public:
  /// Unless `is_whole`, these are only the first trials of the step.
  TrialTable(ResultSet set, bool is_whole);

  const ResultSet& set() const { return set_; }
  bool is_whole() const { return is_whole_; }
  const Layout& layout() const { return set_.layout; }
  /// The parameters that differ between trials.
  const std::vector<std::string>& varying_params() const { return varying_params_; }
  /// Whether any of those is a seed.
  bool has_seeds() const;
  bool is_seed(const std::string& name) const;

  /// The trials that the query's `where` keeps, in the order of its `sort`.
  std::shared_ptr<const TrialList> select(const Query& query) const;

  /// The query's `metric`, or else the first. Throws if there is no such metric.
  std::string choose_metric(const Query& query) const;

  /// The rows from `offset` on, at most `limit` of them, of the first `top` points.
  Json page(const Query& query) const;

 private:
  /// Scrolling asks for the same selection again and again.
  struct Selections {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const TrialList>> lists;
  };

  void find_columns();
  TrialList filter_and_sort(const std::string& where, const std::string& order) const;
  /// The objective's value there, which is a mean if there are seeds. Null while nothing is best.
  Json best_point() const;

  ResultSet set_;
  bool is_whole_;
  std::optional<std::string> warning_;
  bool mixes_versions_ = false;
  std::vector<std::string> varying_params_;
  Params constant_params_;
  /// The objectives come first.
  std::vector<std::string> metrics_;
  std::vector<std::string> known_names_;
  std::unique_ptr<Selections> selections_ = std::make_unique<Selections>();
};

}  // namespace sweepq::web
