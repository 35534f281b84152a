#include "import/wandb/sweep.h"

#include <algorithm>
#include <array>
#include <utility>

#include "import/swept.h"
#include "import/wandb/command.h"
#include "spec/envvar.h"

namespace sweepq::wandb {
namespace {

constexpr std::string_view default_run_cap = "100";

void check_top_keys(const Node& sweep, Remarks& remarks) {
  if (!sweep.is_map()) {
    throw Error(sweep.where, "this file is not a W&B sweep",
                "write keys such as `method: grid` and `parameters:`");
  }
  warn_of_unknown_keys(sweep,
                       {"program", "command", "method", "name", "description", "entity", "project",
                        "run_cap", "metric", "metrics", "parameters", "early_terminate",
                        "scheduler", "controller", "job", "image_uri", "apiVersion", "kind"},
                       remarks);
  warn_of_idle_keys(sweep, {"description", "entity", "project", "controller", "apiVersion", "kind"},
                    "there is no W&B server", remarks);
  warn_of_idle_keys(sweep, {"job", "image_uri"}, "trials run your own files, without W&B Launch",
                    remarks);
}

/// Our nearest to what `scheduler` asks for.
Node method_of_scheduler(const Node& sweep, Remarks& remarks) {
  const Node& scheduler =
      required(sweep, "scheduler", "`method: custom` needs one; or pick a method with --search");
  const Node& engine = required(scheduler, "engine", "name optuna, ax or wandb");
  const std::string method = text_of(engine) == "optuna" ? "tpe" : "bayes";
  remarks.warn(scheduler.where, "our own " + method + " takes the place of the 'scheduler'",
               "pick another method with --search");
  if (const Node* space = given(scheduler, "search_space"); space && !given(sweep, "parameters")) {
    throw Error(space->where, "a 'search_space' in Python cannot be read",
                "list the `parameters` in this file");
  }
  warn_of_unknown_keys(scheduler, {"engine", "source", "optimizer", "search_space"}, remarks);
  warn_of_idle_keys(scheduler, {"source", "optimizer", "search_space"}, "no scheduler is run",
                    remarks);
  return text_node(method, engine.where);
}

Node method_of(const Node& sweep, const SpecFlags& flags, Remarks& remarks) {
  if (flags.search) {
    return text_node(*flags.search, {"--search"});
  }
  const Node& method = required(sweep, "method", "pick grid, random or bayes");
  constexpr auto methods = std::to_array<std::string_view>({"grid", "random", "bayes", "custom"});
  if (methods.at(place_of(method, methods, "method")) == "custom") {
    return method_of_scheduler(sweep, remarks);
  }
  warn_of_idle_keys(sweep, {"scheduler"}, "the method is not `custom`", remarks);
  return method;
}

Node search_of(const Node& sweep, const SpecFlags& flags, Remarks& remarks) {
  const Node method = method_of(sweep, flags, remarks);
  Node search = map_node("method", method);
  copy_setting(sweep, "run_cap", search, "trials");
  if (method.text != "grid" && search.find("trials") == nullptr && !flags.trials) {
    search.set("trials", Node::scalar(std::string(default_run_cap), method.where));
    remarks.warn(method.where,
                 "with no 'run_cap' W&B would never end, so this ends after " +
                     std::string(default_run_cap) + " trials",
                 "set `run_cap`, or give --trials N");
  }
  return search;
}

void set_objective(const Node& metric, Node& document, Node& search, Remarks& remarks) {
  members_of(metric, "{name: loss, goal: minimize}");
  warn_of_unknown_keys(metric, {"name", "goal", "target", "impute", "impute_while_running"},
                       remarks);
  warn_of_idle_keys(metric, {"impute", "impute_while_running"},
                    "our search treats failed and running trials in its own way", remarks);
  const Node* goal = given(metric, "goal");
  if (goal != nullptr && text_of(*goal) != "minimize" && goal->text != "maximize") {
    throw wrong_value(*goal, "minimize or maximize", "write one of those");
  }
  document.set(goal == nullptr ? "minimize" : goal->text,
               required(metric, "name", "give the name that the script logs"));
  copy_setting(metric, "target", search, "target");
}

void set_metrics(const Node& sweep, Node& document, Node& search, Remarks& remarks) {
  const Node* metric = given(sweep, "metric");
  if (const Node* several = given(sweep, "metrics")) {
    Node& names = document.set("metrics", Node::list({}, several->where));
    for (const Node& one : items_of(*several)) {
      names.children.push_back(required(one, "name", "give the name that the script logs"));
      metric = metric == nullptr ? &one : metric;
    }
    remarks.warn(several->where, "only one objective steers the search and ranks the trials",
                 "the goals and targets of the other 'metrics' have no effect");
  }
  if (metric != nullptr) {
    set_objective(*metric, document, search, remarks);
  }
}

/// W&B's `hyperband` is our `asha` with `recheck`, and with `min_steps`, or else `max_steps` and
/// `rungs`.
Node prune_of(const Node& rule, Remarks& remarks) {
  members_of(rule, "{type: hyperband, min_iter: 3}");
  const Node& type = required(rule, "type", "write `type: hyperband`");
  if (text_of(type) != "hyperband") {
    throw wrong_value(type, "hyperband", "use that, or remove `early_terminate`");
  }
  warn_of_unknown_keys(rule, {"type", "min_iter", "max_iter", "s", "eta", "strict"}, remarks);
  Node prune = map_node("method", text_node("asha", rule.where));
  copy_setting(rule, "max_iter", prune, "max_steps");
  if (given(rule, "max_iter") != nullptr && given(rule, "s") != nullptr) {
    copy_setting(rule, "s", prune, "rungs");
    warn_of_idle_keys(rule, {"min_iter"}, "`max_iter` and `s` give the bands", remarks);
  } else {
    required(rule, "min_iter", "give it, or else both `max_iter` and `s`");
    copy_setting(rule, "min_iter", prune, "min_steps");
    warn_of_idle_keys(rule, {"s"}, "there is no `max_iter`", remarks);
  }
  copy_setting(rule, "eta", prune, "eta");
  prune.set("strict", Node::scalar("false", rule.where));
  copy_setting(rule, "strict", prune, "strict");
  prune.set("recheck", Node::scalar("true", rule.where));
  return prune;
}

/// W&B's agent runs where it was started. We do too, unless the script lies only beside the file.
bool runs_beside_file(const Node& command, const Path& folder, const Path& current_folder) {
  const auto names_a_file_in = [&command](const Path& start) {
    return std::ranges::any_of(command.children, [&start](const Node& word) {
      std::error_code unreadable;
      const Path path = fill_envvars(word.text, Variables::current());
      return path.is_relative() && fs::is_regular_file(start / path, unreadable);
    });
  };
  return !names_a_file_in(current_folder) && names_a_file_in(folder);
}

bool is_sweep(const Node& file) {
  const auto has = [&file](std::string_view key) { return file.find(key) != nullptr; };
  const Keys signs{"method", "program", "parameters", "early_terminate", "run_cap"};
  const Keys others{"params", "steps", "rows", "search", "template"};
  return std::ranges::count_if(signs, has) > 1 && std::ranges::none_of(others, has);
}

Reading read_sweep(const ReadRequest& request) {
  const Path& name = request.flags.file.value();
  const Path& here = request.current_folder;
  Reading reading;
  const Node sweep = parse_foreign_file(name, here, &reading.warnings);
  reading.definition =
      definition_of(translate(sweep, here / name, request.flags, here, reading), request);
  return reading;
}

/// W&B passes `None`, which `{args:hydra}` would write as `null` in the converted file.
void quote_each_none(Node& node) {
  node.quoted = node.quoted || node.text == "None";
  std::ranges::for_each(node.children, quote_each_none);
}

}  // namespace

constexpr FileFormat file_format{.name = "wandb",
                                 .noun = "a W&B sweep",
                                 .matches_document = is_sweep,
                                 .read = read_sweep,
                                 .conversion_example = "sweep.yaml --gpus 1 > native.yaml"};

Translation translate(const Node& sweep, const Path& file, const SpecFlags& flags,
                      const Path& current_folder, Remarks& remarks) {
  check_top_keys(sweep, remarks);
  Node search = search_of(sweep, flags, remarks);
  const bool is_grid = search.find("method")->text == "grid";
  const std::vector<Entry> entries =
      read_parameters(given(sweep, "parameters"), flags, is_grid, remarks);

  Node document = Node::map(sweep.where);
  copy_setting(sweep, "name", document, "name");
  set_command(sweep, entries, flags, document, remarks);
  const Path start = file.parent_path();
  const Path way_back = path_from_project(current_folder, start);
  if (way_back != "." && !runs_beside_file(*document.find("command"), start, current_folder)) {
    document.set("workdir", literal_node(way_back.native(), sweep.where));
  }
  Node& params = document.set("params", Node::map(sweep.where));
  for (Swept& parameter : all_parameters(entries)) {
    if (!parameter.domain.is_empty()) {
      params.children.push_back(std::move(parameter.domain));
    }
  }
  if (std::ranges::count(document.find("command")->children, "{args:hydra}", &Node::text) > 0) {
    quote_each_none(params);
  }
  set_metrics(sweep, document, search, remarks);
  document.set("search", std::move(search));
  if (const Node* rule = given(sweep, "early_terminate")) {
    document.set("prune", prune_of(*rule, remarks));
  }
  return {.document = std::move(document), .file = file, .folder = start};
}

}  // namespace sweepq::wandb
