#include "web/trial_table.h"

#include <algorithm>
#include <set>

#include "base/json.h"
#include "results/aggregates.h"
#include "results/code_labels.h"
#include "results/row_json.h"
#include "results/same_results.h"
#include "results/selection.h"
#include "results/trial_filter.h"
#include "spec/job_list.h"

namespace sweepq::web {

TrialTable::TrialTable(ResultSet set, bool is_whole) : set_(std::move(set)), is_whole_(is_whole) {
  for (TrialResult& result : set_.results) {
    result.params = without_script_keys(std::move(result.params));
  }
  show_best_if_it_ranks_differently(set_);
  find_columns();
  if (is_whole) {
    warning_ = warn_of_same_results(set_);
  }
  mixes_versions_ = mixes_versions(set_);
  rank(set_);
}

bool TrialTable::is_seed(const std::string& name) const {
  return std::ranges::count(set_.layout.seed_names, name) > 0;
}

bool TrialTable::has_seeds() const {
  return std::ranges::any_of(varying_params_,
                             [this](const std::string& name) { return is_seed(name); });
}

void TrialTable::find_columns() {
  struct Column {
    Param first;
    std::size_t trials_alike = 0;
  };
  std::vector<Column> params;
  std::map<std::string_view, std::size_t> places;
  std::set<std::string_view> reported;
  for (const TrialResult& result : set_.results) {
    for (const Param& param : result.params) {
      const auto [place, is_new] = places.try_emplace(param.name, params.size());
      Column& column = is_new ? params.emplace_back(Column{param}) : params[place->second];
      column.trials_alike += param.value == column.first.value ? 1 : 0;
    }
    for (const auto& [name, value] : result.row.metrics) {
      reported.insert(name);
    }
  }
  known_names_ = column_names({.layout = set_.layout});
  for (const Column& column : params) {
    known_names_.push_back(column.first.name);
    if (column.trials_alike == set_.results.size()) {
      constant_params_.push_back(column.first);
    } else {
      varying_params_.push_back(column.first.name);
    }
  }

  metrics_ = set_.layout.metrics;
  for (const std::string_view name : reported) {
    if (std::ranges::count(set_.layout.metrics, name) == 0) {
      metrics_.emplace_back(name);
      known_names_.emplace_back(name);
    }
  }
  const std::vector<Objective> objectives = set_.layout.objectives();
  std::ranges::stable_sort(metrics_, {}, [&](const std::string& name) {
    return std::pair(std::ranges::find(objectives, name, &Objective::metric),
                     name == set_.layout.counter);
  });
}

TrialList TrialTable::filter_and_sort(const std::string& where, const std::string& order) const {
  const TrialTest is_wanted =
      where.empty() ? TrialTest() : parse_condition(where, {&set_, 1}, known_names_, "where");
  TrialList list;
  for (const TrialResult& result : set_.results) {
    if (!is_wanted || is_wanted(result)) {
      list.push_back(&result);
    }
  }
  if (!order.empty()) {
    const SortKey key = parse_sort_key(order, set_.layout);
    require_known(key.name, known_names_, "sort");
    sort(list, key);
  }
  return list;
}

std::shared_ptr<const TrialList> TrialTable::select(const Query& query) const {
  constexpr std::size_t most_kept = 8;
  const std::pair key(query.text("where").value_or(""), query.text("sort").value_or(""));
  const std::scoped_lock lock(selections_->mutex);
  auto& lists = selections_->lists;
  if (!lists.contains(key)) {
    if (lists.size() == most_kept) {
      lists.clear();
    }
    lists.emplace(key, std::make_shared<TrialList>(filter_and_sort(key.first, key.second)));
  }
  return lists.at(key);
}

std::string TrialTable::choose_metric(const Query& query) const {
  if (metrics_.empty()) {
    throw Error("the trials have no metrics", "name some under `metrics`, or with --metric");
  }
  const std::string metric = query.text("metric").value_or(metrics_.front());
  return metrics_[place_of_name("metric", metric, metrics_, "metric")];
}

Json TrialTable::best_point() const {
  const std::vector<TrialResult>& results = set_.results;
  if (!set_.layout.objective || results.empty() || !may_be_best(results.front().tier)) {
    return nullptr;
  }
  TrialList seeds;
  for (const TrialResult& result :
       std::span(results).first(count_trials_of_top(results, 1, &TrialResult::point))) {
    seeds.push_back(&result);
  }
  const PointScore score = score_of(seeds, set_.layout.objective->metric);
  Params point = results.front().params;
  std::erase_if(point, [&](const Param& param) {
    return is_seed(param.name) || std::ranges::count(varying_params_, param.name) == 0;
  });
  return {{"trial", results.front().row.trial},
          {"value", score.mean},
          {"seeds", score.trials},
          {"params", params_as_json(point)}};
}

Json TrialTable::page(const Query& query) const {
  const std::shared_ptr<const TrialList> list = select(query);
  const std::size_t offset = query.count("offset", 0, INT32_MAX).value_or(0);
  const std::size_t limit = query.count("limit", 0, INT32_MAX).value_or(100);
  const std::optional<std::size_t> top = query.count("top", 0, INT32_MAX);
  const std::size_t end =
      top ? count_trials_of_top(*list, *top, &TrialResult::point) : list->size();
  Json rows = Json::array();
  for (std::size_t place = offset; place < std::min(offset + limit, end); ++place) {
    rows.push_back(result_as_cells(*(*list)[place], set_, varying_params_, metrics_));
  }
  return {{"total", set_.results.size()},
          {"matching", list->size()},
          {"is_whole", is_whole_},
          {"objective", objective_as_json(set_.layout)},
          {"objectives", objectives_as_json(set_.layout)},
          {"require", set_.layout.requirements},
          {"params", varying_params_},
          {"constants", params_as_json(constant_params_)},
          {"metrics", metrics_},
          {"mixes_versions", mixes_versions_},
          {"offset", offset},
          {"has_seeds", has_seeds()},
          {"warning", warning_},
          {"best", best_point()},
          {"rows", std::move(rows)}};
}

}  // namespace sweepq::web
