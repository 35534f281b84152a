#include "web/workspace_dashboard.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>

#include "base/json.h"
#include "results/aggregates.h"
#include "results/row_json.h"
#include "results/selection.h"
#include "results/wording.h"
#include "runner/folder.h"
#include "runner/log_reader.h"
#include "targets/nvidia_smi.h"
#include "web/analysis.h"
#include "web/curves.h"
#include "web/mirror.h"
#include "web/report_contents.h"
#include "web/step_graph.h"
#include "web/timeline_view.h"

namespace sweepq::web {
namespace {

/// The last `bytes` of the log of the query's `attempt`, as a terminal would show them.
Json log_as_json(const TrialReply& trial, const Workspace& workspace, const Query& query) {
  const auto attempts = static_cast<std::size_t>(trial.row.attempts);
  if (attempts == 0) {
    throw Error("the trial has not started, so it has no log");
  }
  const auto attempt = static_cast<int>(query.count("attempt", 1, attempts).value_or(attempts));
  const std::size_t bytes = query.count("bytes", 1, 4U << 20U).value_or(65536);
  const Path log = AttemptFolder(workspace.attempt_dir({trial.row.trial, attempt})).log();
  const std::int64_t size = size_of_file(log);
  return {{"attempt", attempt},
          {"size", size},
          {"is_whole", std::cmp_less_equal(size, bytes)},
          {"text", visible_tail(log, bytes)}};
}

class WorkspaceDashboard : public Dashboard {
 public:
  WorkspaceDashboard(const Workspace& workspace, Mirror::Mode mode, Caller caller,
                     ReportScope scope)
      : mirror_(workspace, mode),
        curves_(workspace),
        caller_(std::move(caller)),
        scope_(std::move(scope)) {}

  Json get(std::string_view route, const Query& query) override {
    using Analysis = Json (*)(const TrialTable&, const Query&);
    static const std::map<std::string_view, Analysis> analyses{
        {"coordinates", parallel_coordinates},
        {"best", best_so_far},
        {"importance", parameter_importance}};
    using Route = Json (WorkspaceDashboard::*)(const Query&);
    static const std::map<std::string_view, Route> routes{
        {"overview", &WorkspaceDashboard::overview}, {"steps", &WorkspaceDashboard::steps},
        {"trials", &WorkspaceDashboard::trials},     {"curves", &WorkspaceDashboard::curves},
        {"trial", &WorkspaceDashboard::trial},       {"curve", &WorkspaceDashboard::curve},
        {"log", &WorkspaceDashboard::log},           {"timeline", &WorkspaceDashboard::timeline},
        {"cost", &WorkspaceDashboard::cost},         {"front", &WorkspaceDashboard::front}};
    if (analyses.contains(route)) {
      query.allow_only({"experiment", "step", "where", "metric", "goal"});
      return analyses.at(route)(*table_for(query), query);
    }
    if (!routes.contains(route)) {
      throw NoSuchRoute();
    }
    return (this->*routes.at(route))(query);
  }

  Json post(std::string_view route, const Query& query) override {
    if (route == "stop") {
      query.allow_only({"name"});
      const StopRequest request{.names = {query.required("name")}, .wait = false};
      return {{"stopped",
               Client(mirror_.workspace(), /*take_over=*/false, caller_).ask(request).trials}};
    }
    if (route == "retry") {
      query.allow_only({"name", "stopped"});
      const RetryRequest request{caller_,
                                 {query.required("name")},
                                 query.count("stopped", 0, 1) == 1,
                                 /*borrows_variables=*/true};
      return {{"retried", Client(mirror_.workspace()).ask(request).trials}};
    }
    throw NoSuchRoute();
  }

  void save_answers(const AnswerSaver& save) override {
    for (const std::string& name : scope_.experiments) {
      find_experiment(name);
    }
    save_workspace(save, scope_);
  }

 private:
  bool is_in_scope(const std::string& experiment) const {
    return scope_.experiments.empty() || std::ranges::count(scope_.experiments, experiment) > 0;
  }

  ExperimentView find_experiment(const std::string& name) {
    const std::shared_ptr<const StatusReply> status = mirror_.status();
    return status->experiments[place_of_name("experiment", name, names_of(*status))];
  }

  std::shared_ptr<const TrialTable> table_for(const Query& query) {
    const std::string experiment = find_experiment(query.required("experiment")).name;
    const auto layouts = mirror_.layouts(experiment);
    std::vector<std::string> names;
    std::ranges::transform(*layouts, std::back_inserter(names), &Layout::step);
    const std::string step = query.text("step").value_or(names[main_step(*layouts)]);
    auto table = mirror_.table(experiment, place_of_name("step", step, names));
    const std::vector<Aggregate> missing = missing_aggregates(
        table->set(), query.text("where").value_or("") + ' ' + query.text("sort").value_or(""));
    if (missing.empty()) {
      return table;
    }
    ResultSet set = table->set();
    add_aggregates(set, missing, mirror_.workspace());
    return std::make_shared<const TrialTable>(std::move(set), table->is_whole());
  }

  /// Empty for a trial that was removed from its experiment.
  Layout layout_for(const TrialReply& reply) {
    if (reply.experiments.empty()) {
      return {};
    }
    return layout_of_step(*mirror_.layouts(reply.experiments.front()), reply.step);
  }

  Json overview(const Query& query) {
    query.allow_only({});
    const std::shared_ptr<const StatusReply> status = mirror_.status();
    Json experiments = Json::array();
    std::vector<ExperimentView> in_order = status->experiments;
    put_active_first(in_order);
    for (const ExperimentView& experiment : in_order) {
      if (is_in_scope(experiment.name)) {
        Json& entry = experiments.emplace_back(experiment_as_json(experiment));
        entry["waiting_for"] = experiment.waiting_for;
        entry.emplace("forecast", nullptr);
      }
    }
    Json running = Json::array();
    for (const LiveView& live : status->running) {
      if (is_in_scope(live.experiment)) {
        running.push_back(running_as_json(live));
      }
    }
    return {{"kind", "workspace"},
            {"name", mirror_.workspace().project().filename().native()},
            {"revision", mirror_.revision()},
            {"time", wall_time()},
            {"has_controller", status->controller.has_value()},
            {"trouble", status->trouble},
            {"experiments", std::move(experiments)},
            {"running", std::move(running)},
            {"clouds", status->clouds}};
  }

  Json steps(const Query& query) {
    query.allow_only({"experiment"});
    const ExperimentView experiment = find_experiment(query.required("experiment"));
    return steps_as_json(*mirror_.layouts(experiment.name), experiment);
  }

  Json trials(const Query& query) {
    query.allow_only({"experiment", "step", "where", "sort", "top", "offset", "limit"});
    return table_for(query)->page(query);
  }

  /// Of the first trials of the table that have started, and of those that run.
  Json curves(const Query& query) {
    query.allow_only(
        {"experiment", "step", "where", "sort", "limit", "metric", "x", "from", "to", "points"});
    const std::shared_ptr<const TrialTable> table = table_for(query);
    const std::shared_ptr<const TrialList> selected = table->select(query);
    const std::size_t limit = query.count("limit", 1, 200).value_or(12);
    TrialList chosen;
    std::size_t started = 0;
    for (const TrialResult* result : *selected) {
      const std::size_t room = result->row.state == TrialState::running ? 2 * limit : limit;
      started += result->row.attempts > 0 ? 1 : 0;
      if (result->row.attempts > 0 && chosen.size() < room) {
        chosen.push_back(result);
      }
    }
    Json answer = curves_.draw(chosen, table->layout(), table->choose_metric(query), query);
    answer["started"] = started;
    return answer;
  }

  Json cost(const Query& query) {
    query.allow_only({"experiment", "step", "where", "metric", "goal"});
    const std::shared_ptr<const TrialTable> table = table_for(query);
    return best_by_cost(*table, query, {table->set(), mirror_.attempts()->attempts, wall_time()});
  }

  Json front(const Query& query) {
    query.allow_only({"experiment", "step", "where"});
    return objective_space(*table_for(query), query);
  }

  Json trial(const Query& query) {
    query.allow_only({"trial"});
    const auto found = mirror_.trial(query.required("trial"));
    Json answer =
        trial_as_json(*found, mirror_.status()->controller.has_value(), mirror_.workspace());
    answer["objective"] = objective_as_json(layout_for(*found));
    return answer;
  }

  Json curve(const Query& query) {
    query.allow_only({"trial", "metric", "x", "from", "to", "points"});
    const auto found = mirror_.trial(query.required("trial"));
    const TrialResult result{found->row, shown_params(found->row.params)};
    return curves_.draw(TrialList{&result}, layout_for(*found), query.required("metric"), query);
  }

  Json log(const Query& query) {
    query.allow_only({"trial", "attempt", "bytes"});
    return log_as_json(*mirror_.trial(query.required("trial")), mirror_.workspace(), query);
  }

  Json timeline(const Query& query) {
    query.allow_only({"experiment", "from", "to"});
    if (const std::optional<std::string> name = query.text("experiment")) {
      find_experiment(*name);
    }
    std::call_once(machine_is_read_, [this] {
      if (const Variables variables = Variables::current(); has_nvidia_smi(variables)) {
        query_gpus(variables, machine_);
      }
    });
    const auto history = mirror_.attempts();
    if (scope_.experiments.empty()) {
      return attempts_timeline(history->attempts, history->pruned, machine_.gpus, query);
    }
    std::vector<AttemptEntry> in_scope;
    std::ranges::copy_if(history->attempts, std::back_inserter(in_scope),
                         [this](const AttemptEntry& one) { return is_in_scope(one.experiment); });
    return attempts_timeline(in_scope, history->pruned, machine_.gpus, query);
  }

  Mirror mirror_;
  Curves curves_;
  Caller caller_;
  ReportScope scope_;
  std::once_flag machine_is_read_;
  HostReading machine_;
};

}  // namespace

std::unique_ptr<Dashboard> live_dashboard(const Workspace& workspace, Caller caller) {
  return std::make_unique<WorkspaceDashboard>(workspace, Mirror::Mode::live, std::move(caller),
                                              ReportScope{});
}

std::unique_ptr<Dashboard> still_dashboard(const Workspace& workspace, ReportScope scope) {
  return std::make_unique<WorkspaceDashboard>(workspace, Mirror::Mode::still, Caller{},
                                              std::move(scope));
}

}  // namespace sweepq::web
