#include "results/row_json.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/json.h"
#include "results/code_labels.h"
#include "results/reasons.h"
#include "results/schedule.h"
#include "results/selection.h"
#include "results/wording.h"
#include "runner/folder.h"

namespace sweepq {
namespace {

/// Not the store's form, which spells out a value that is not finite.
Json metrics_as_numbers(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) {
    object[name] = value;
  }
  return object;
}

Json metric_as_json(double value) {
  return std::isfinite(value) ? Json(value) : Json(fmt::to_string(value));
}

Json metrics_as_json(const Metrics& metrics) {
  Json list = Json::array();
  for (const auto& [name, value] : metrics) {
    list.push_back({{"name", name}, {"value", metric_as_json(value)}});
  }
  return list;
}

Json attempt_as_json(const AttemptRow& attempt) {
  const std::optional<Outcome>& outcome = attempt.outcome;
  return {{"attempt", attempt.number},
          {"started", outcome ? outcome->started : attempt.launched},
          {"seconds", outcome ? Json(outcome->ended - outcome->started) : Json()},
          {"cause", outcome ? Json(outcome->cause) : Json()},
          {"exit_code", outcome ? outcome->exit_code : std::nullopt},
          {"gpus", gpu_indices(attempt.placement)},
          {"job", attempt.placement.job},
          {"code", attempt.code},
          {"note", attempt.note}};
}

Json stages_as_json(const TrialRow& row) {
  Json stages = Json::array();
  for (const ScheduleStage& stage : changes_of(row)) {
    stages.push_back({{"trial", stage.trial},
                      {"first_step", stage.first_step},
                      {"params", params_as_json(stage.params)}});
  }
  return stages;
}

/// For a trial or a group.
template <class Judged>
Json with_verdicts(Json members, const Judged& judged) {
  if (judged.pareto) {
    members["pareto"] = *judged.pareto;
  }
  if (judged.feasible) {
    members["feasible"] = *judged.feasible;
  }
  return members;
}

/// The members that few trials have. Null if this one has none.
Json rare_members(const TrialRow& row, const Layout& layout) {
  Json members;
  for (const auto& [name, value] : row.metrics) {
    if (!std::isfinite(value)) {
      members["non_finite"][name] = std::isnan(value) ? "nan" : fmt::to_string(value);
    }
  }
  for (const auto& [name, peak] : row.metrics.peaks) {
    if (row.metrics.contains(name)) {
      members["reached_at"][name] = {{peak.counter, peak.step}};
    }
  }
  if (const std::string code = code_label(layout, row); !code.empty()) {
    members["code"] = code;
  }
  if (row.replacement) {
    members["replacement"] = *row.replacement;
  }
  return members;
}

}  // namespace

std::string object_with_params(const Json& before, const Params& params, const Json& after) {
  std::string start = to_text(before);
  start.pop_back();
  return fmt::format(R"({},"params":{},{})", start, to_json_text(params), to_text(after).substr(1));
}

// There may be a million of these, so no object is built for one.
std::string result_as_json(const TrialResult& result, const Layout& layout,
                           const Workspace& workspace) {
  const TrialRow& row = result.row;
  const Json rare = with_verdicts(rare_members(row, layout), result);
  return fmt::format(
      R"({{"trial":"{}","experiment":{},"step":{},"state":"{}","params":{},"metrics":{},)"
      R"("attempts":{},"exit_code":{},"seconds":{:.3f},"dir":{}{}{})",
      to_string(row.trial), to_text(layout.experiment), to_text(layout.step),
      trial_state_names.of(row.state), to_json_text(result.params),
      to_text(metrics_as_numbers(row.metrics)), row.attempts, to_text(row.exit_code), row.seconds,
      to_text(workspace.trial_dir(row.trial).native()), schedule_as_json_members(row),
      rare.is_null() ? "}" : ',' + to_text(rare).substr(1));
}

Json result_as_cells(const TrialResult& result, const ResultSet& set,
                     std::span<const std::string> param_names,
                     std::span<const std::string> metric_names) {
  Json params = Json::array();
  for (const std::string& name : param_names) {
    const Value* value = find_value(result.params, name);
    params.push_back(value == nullptr ? Json() : Json(to_string(*value)));
  }
  const TrialRow& row = result.row;
  Json metrics = Json::array();
  Json reached_at = Json::object();
  for (const std::string& name : metric_names) {
    if (const std::string step = describe_peak_step(row.metrics, name); !step.empty()) {
      reached_at[name] = step;
    }
    const auto metric = row.metrics.find(name);
    metrics.push_back(metric == row.metrics.end() ? Json() : metric_as_json(metric->second));
  }
  Json cells{{"trial", row.trial},
             {"rank", &result - set.results.data() + 1},
             {"tier", static_cast<int>(result.tier)},
             {"state", row.state},
             {"params", std::move(params)},
             {"metrics", std::move(metrics)},
             {"reached_at", std::move(reached_at)},
             {"code", code_label(set.layout, row)},
             {"attempts", row.attempts},
             {"exit_code", row.exit_code},
             {"seconds", row.seconds}};
  return with_verdicts(std::move(cells), result);
}

std::string group_as_json(const ResultGroup& group, const Layout& layout) {
  Json means = Json::object();
  Json deviations = Json::object();
  for (const auto& [name, spread] : group.metrics) {
    means[name] = spread.mean;
    deviations[name] = spread.deviation;
  }
  const Json summary{{"count", group.successes},
                     {"metrics", means},
                     {"std", deviations},
                     {"trials", group.trials}};
  return object_with_params({{"experiment", layout.experiment}, {"step", layout.step}},
                            group.params, with_verdicts(summary, group));
}

std::string explanation_as_json(const TrialReply& trial, const std::string& reason,
                                const Workspace& workspace) {
  const TrialRow& row = trial.row;
  Json attempts = Json::array();
  for (const AttemptRow& attempt : trial.attempts) {
    const AttemptFolder folder(workspace.attempt_dir({row.trial, attempt.number}));
    attempts.emplace_back(attempt_as_json(attempt))["log"] = folder.log().native();
  }
  Json edited = Json::array();
  for (const auto& [file, hash] : edited_files(trial, workspace)) {
    edited.push_back(file);
  }
  const Setbacks setbacks = count_setbacks(trial);
  const Json counts{{"failures", setbacks.failures},
                    {"timeouts", setbacks.timeouts},
                    {"stalls", setbacks.stalls},
                    {"preemptions", setbacks.preemptions},
                    {"losses", setbacks.losses}};
  std::string text = object_with_params({{"trial", row.trial},
                                         {"experiments", trial.experiments},
                                         {"state", row.state},
                                         {"reason", reason}},
                                        decode_params(row.params),
                                        {{"metrics", metrics_as_numbers(row.metrics)},
                                         {"counts", counts},
                                         {"attempts", attempts},
                                         {"code", trial.code},
                                         {"edited", edited},
                                         {"other_code", trial.other_runs}});
  return text.insert(text.size() - 1, schedule_as_json_members(row));
}

Json trial_as_json(const TrialReply& trial, bool has_controller, const Workspace& workspace) {
  const TrialRow& row = trial.row;
  Json attempts = Json::array();
  for (const AttemptRow& attempt : trial.attempts) {
    Json& entry = attempts.emplace_back(attempt_as_json(attempt));
    entry["host"] = attempt.placement.host;
    entry["ending"] = attempt.outcome ? Json(describe(*attempt.outcome)) : Json();
    entry.erase("code");  // A report is sent to others, and does not name commits.
  }
  if (row.state == TrialState::running && !attempts.empty() && !trial.attempts.back().outcome) {
    attempts.back()["seconds"] = std::max(wall_time() - trial.attempts.back().launched, 0ms);
  }
  const std::optional<Claim> claim =
      AttemptFolder(workspace.attempt_dir({row.trial, row.attempts})).read_claim();
  return {{"trial", row.trial},
          {"state", row.state},
          {"reason", reason_of(trial, has_controller)},
          {"experiments", trial.experiments},
          {"step", trial.step},
          {"params", params_as_json(shown_params(row.params))},
          {"metrics", metrics_as_json(row.metrics)},
          {"schedule", stages_as_json(row)},
          {"counter", trial.counter},
          {"attempts", std::move(attempts)},
          {"command", claim ? Json(describe_command(claim->command)) : Json()},
          {"dir", workspace.trial_dir(row.trial).native()}};
}

Json running_as_json(const LiveView& live) {
  return {{"trial", live.attempt.trial},
          {"attempt", live.attempt.number},
          {"experiment", live.experiment},
          {"step", live.step},
          {"started", live.since},
          {"host", live.placement.host},
          {"gpus", gpu_indices(live.placement)},
          {"job", live.placement.job},
          {"params", params_as_json(shown_params(live.params))},
          {"metrics", metrics_as_json(live.metrics)}};
}

Json experiment_as_json(const ExperimentView& experiment) {
  Json json{{"name", experiment.name}, {"counts", experiment.counts}};
  if (experiment.forecast) {
    json["forecast"] = *experiment.forecast;
  }
  for (const auto& [name, counts] : steps_shown(experiment)) {
    json["steps"].push_back({{"name", name}, {"counts", counts}});
  }
  return json;
}

Json status_as_json(const StatusReply& status) {
  Json document{{"controller", nullptr}, {"experiments", Json::array()}};
  if (status.controller) {
    document["controller"] = {{"pid", status.controller->pid}, {"host", status.controller->host}};
  }
  for (const ExperimentView& experiment : status.experiments) {
    document["experiments"].push_back(experiment_as_json(experiment));
  }
  if (const std::optional<PolicyView>& policy = status.policy) {
    document["policy"] = {{"name", policy->name},
                          {"round", policy->round},
                          {"preemptions", policy->preemptions},
                          {"lease_extensions", policy->extensions}};
  }
  for (const LiveView& live : status.running) {
    if (!live.transfer.empty()) {
      document["transfers"].push_back({{"trial", live.attempt.trial}, {"text", live.transfer}});
    }
  }
  if (!status.trouble.empty()) {
    document["trouble"] = status.trouble;
  }
  if (!status.clouds.empty()) {
    document["clouds"] = status.clouds;
  }
  return document;
}

Json params_as_json(const Params& params) {
  Json list = Json::array();
  for (const Param& param : params) {
    list.push_back({{"name", param.name}, {"value", to_string(param.value)}});
  }
  return list;
}

Json objectives_as_json(const Layout& layout) {
  Json list = Json::array();
  for (const auto& [metric, maximize] : layout.objectives()) {
    list.push_back({{"metric", metric}, {"maximize", maximize}});
  }
  return list;
}

Json objective_as_json(const Layout& layout) {
  return layout.objective ? objectives_as_json(layout).front() : Json();
}

}  // namespace sweepq
