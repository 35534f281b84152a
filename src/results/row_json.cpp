#include "results/row_json.h"

#include <cmath>

#include <fmt/format.h>

#include "base/json.h"
#include "results/code_labels.h"
#include "results/reasons.h"
#include "results/selection.h"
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
  const Json rare = rare_members(row, layout);
  return fmt::format(
      R"({{"trial":"{}","experiment":{},"step":{},"state":"{}","params":{},"metrics":{},)"
      R"("attempts":{},"exit_code":{},"seconds":{:.3f},"dir":{}{})",
      to_string(row.trial), to_text(layout.experiment), to_text(layout.step),
      trial_state_names.of(row.state), to_json_text(result.params),
      to_text(metrics_as_numbers(row.metrics)), row.attempts, to_text(row.exit_code), row.seconds,
      to_text(workspace.trial_dir(row.trial).native()),
      rare.is_null() ? "}" : ',' + to_text(rare).substr(1));
}

std::string group_as_json(const ResultGroup& group, const Layout& layout) {
  Json means = Json::object();
  Json deviations = Json::object();
  for (const auto& [name, spread] : group.metrics) {
    means[name] = spread.mean;
    deviations[name] = spread.deviation;
  }
  return object_with_params({{"experiment", layout.experiment}, {"step", layout.step}},
                            group.params,
                            {{"count", group.successes},
                             {"metrics", means},
                             {"std", deviations},
                             {"trials", group.trials}});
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
  return object_with_params({{"trial", row.trial},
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

}  // namespace sweepq
