#include "web/report_contents.h"

#include <algorithm>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"

namespace sweepq::web {
namespace {

// These keep a report small enough to send.
constexpr std::size_t most_metrics = 8;
constexpr std::size_t most_best_trials = 50;
constexpr std::size_t most_failed_trials = 25;
constexpr const char* points_of_a_curve = "300";
constexpr const char* bytes_of_a_log = "16384";

std::string text_at(const Json& object, const char* key) {
  return object.at(key).get<std::string>();
}

Query extended(Query query, const Query& more) {
  query.insert(more.begin(), more.end());
  return query;
}

void save_trial(const AnswerSaver& save, const std::string& trial,
                std::span<const std::string> metrics, const ReportScope& scope) {
  const Query query{{"trial", trial}};
  const Json details = save("trial", query);
  if (details.at("attempts").empty()) {
    return;
  }
  for (const std::string& metric : metrics) {
    save("curve", extended(query, {{"metric", metric}, {"points", points_of_a_curve}}));
  }
  if (scope.has_logs) {
    save("log", extended(query, {{"bytes", bytes_of_a_log}}));
  }
}

void save_step(const AnswerSaver& save, const Query& step, const ReportScope& scope) {
  const std::string top = std::to_string(std::min<std::size_t>(scope.most_points, INT32_MAX));
  const Json table =
      save("trials", extended(step, {{"top", top}, {"limit", std::to_string(INT32_MAX)}}));
  auto metrics = table.at("metrics").get<std::vector<std::string>>();
  metrics.resize(std::min(metrics.size(), most_metrics));
  for (const std::string& metric : metrics) {
    const Query query = extended(step, {{"metric", metric}});
    save("curves", extended(query, {{"points", points_of_a_curve}}));
    for (const char* route : {"coordinates", "best", "cost", "importance"}) {
      save(route, query);
    }
  }
  if (table.at("objectives").size() > 1) {
    save("front", step);
  }
  // Failed trials rank last, so a table that is cut would lack them.
  const Json failed = save(
      "trials",
      extended(step, {{"where", "state=failed"}, {"limit", std::to_string(most_failed_trials)}}));
  std::set<std::string> trials;
  for (const Json& row : table.at("rows")) {
    if (trials.size() < most_best_trials) {
      trials.insert(text_at(row, "trial"));
    }
  }
  for (const Json& row : failed.at("rows")) {
    trials.insert(text_at(row, "trial"));
  }
  for (const std::string& trial : trials) {
    save_trial(save, trial, metrics, scope);
  }
}

}  // namespace

void save_workspace(const AnswerSaver& save, const ReportScope& scope) {
  const Json overview = save("overview", {});
  save("timeline", {});
  for (const Json& experiment : overview.at("experiments")) {
    const Query query{{"experiment", text_at(experiment, "name")}};
    save("timeline", query);
    const Json graph = save("steps", query);
    for (const Json& step : graph.at("steps")) {
      save_step(save, extended(query, {{"step", text_at(step, "name")}}), scope);
    }
  }
}

}  // namespace sweepq::web
