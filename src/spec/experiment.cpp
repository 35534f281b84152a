#include "spec/experiment.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "spec/base_config/base_config.h"
#include "spec/experiment_name.h"
#include "spec/fields.h"
#include "spec/identity.h"
#include "spec/job_list.h"
#include "spec/links.h"
#include "spec/messages.h"
#include "spec/notify.h"
#include "spec/odd_values.h"
#include "spec/read_population.h"
#include "spec/read_space.h"
#include "spec/reporting.h"
#include "spec/script_step.h"
#include "spec/target_defaults.h"
#include "spec/target_list.h"
#include "spec/usage.h"

namespace sweepq {
namespace {

void check_step_keys(const Node& document) {
  for (const std::string_view key : {"targets", "pools", "policy"}) {
    if (const Node* node = document.find(key)) {
      throw Error(node->where, in_quotes(key) + " belongs in sweepq.yaml",
                  "move it there; an experiment has `target`, `priority` and `resources`");
    }
  }
  for (const std::string_view key : {"gpus", "gpu_memory", "gpu_types", "cpus", "memory"}) {
    if (const Node* node = document.find(key)) {
      throw Error(node->where, in_quotes(key) + " is a resource", "move it under `resources`");
    }
  }
  check_keys(document,
             {"name",         "command",     "params",       "rows",           "exclude",
              "seeds",        "omit_args",   "env",          "workdir",        "setup",
              "venv",         "conda",       "resources",    "max_parallel",   "priority",
              "metrics",      "maximize",    "minimize",     "retries",        "timeout",
              "stall",        "signal",      "grace",        "done_when",      "start_when",
              "max_attempts", "resume_args", "checkpoint",   "max_failures",   "stage",
              "snapshot",     "version",     "search",       "target",         "template",
              "prune",        "progress",    "steps",        "needs",          "inputs",
              "reuse",        "for_each",    "pip_packages", "conda_packages", "python_version",
              "stand_ins",    "preemptible", "deadline",     "team",           "speed_depends_on",
              "container",    "mounts",      "notify",       "isolate",        "on_change",
              "config"});
}

int signal_of(const Node& node) {
  constexpr std::array<std::pair<std::string_view, int>, 8> signals{{{"TERM", SIGTERM},
                                                                     {"INT", SIGINT},
                                                                     {"HUP", SIGHUP},
                                                                     {"QUIT", SIGQUIT},
                                                                     {"USR1", SIGUSR1},
                                                                     {"USR2", SIGUSR2},
                                                                     {"ALRM", SIGALRM},
                                                                     {"KILL", SIGKILL}}};
  const std::string given = to_lower(text_of(node));
  std::vector<std::string> names;
  for (const auto& [name, number] : signals) {
    if (given == to_lower(name) || given == "sig" + to_lower(name) ||
        parse_integer(given) == number) {
      return number;
    }
    names.emplace_back(name);
  }
  throw Error(node.where, "unknown signal " + in_quotes(node.text), suggest(node.text, names));
}

Limits read_limits(const Node& step) {
  Limits limits{.timeout = read_optional(step, "timeout", positive_duration_of),
                .stall = read_optional(step, "stall", positive_duration_of)};
  limits.signal = read_optional(step, "signal", signal_of).value_or(limits.signal);
  limits.grace = read_optional(step, "grace", duration_of).value_or(limits.grace);
  if (const Node* retries = setting(step, "retries")) {
    limits.retries = count_of_at_least(*retries, 0);
  }
  limits.max_attempts = std::max(limits.max_attempts, limits.retries + 1);
  if (const Node* max_attempts = setting(step, "max_attempts")) {
    limits.max_attempts = positive_count_of(*max_attempts);
    if (limits.max_attempts <= limits.retries) {
      throw Error(max_attempts->where, "'max_attempts' leaves no room for all the retries",
                  "raise it to " + std::to_string(limits.retries + 1) + ", or lower `retries`");
    }
  }
  return limits;
}

std::optional<SnapshotSpec> read_snapshot(const Definition& definition,
                                          const TargetTraits& target) {
  const Node* node = setting(definition.document, "snapshot");
  SnapshotSpec snapshot{.ignore = ignored_by_target(definition.target_defaults)};
  if (node == nullptr) {
    // A job may wait in the queue for days, while its code is being edited.
    const bool is_default =
        target.is_remote ||
        (target.is_cluster() && setting(definition.document, "command") != nullptr);
    return is_default ? std::optional(snapshot) : std::nullopt;
  }
  if (!node->is_map() && !boolean_of(*node)) {
    return std::nullopt;
  }
  if (node->is_map()) {
    check_keys(*node, {"ignore"});
  }
  if (const Node* ignore = setting(*node, "ignore")) {
    std::ranges::transform(items_of(*ignore), std::back_inserter(snapshot.ignore), text_of);
  }
  return snapshot;
}

void read_target(const Definition& definition, Step& step) {
  const Node name = named_targets(definition.document).front();
  step.target = name.text;
  step.target_position = name.where;
  step.has_other_targets = definition.has_other_targets;
}

void read_step_resources(const Node& document, const Node& target, Step& step) {
  const std::optional<Node> node = resources_with_defaults(document, target);
  step.resources_position = node ? node->where : document.where;
  if (!node) {
    return;
  }
  step.resources = read_resources(*node);
  const Node* gpus = setting(*node, "gpus");
  step.mentions_gpus = gpus != nullptr || setting(*node, "gpu_memory") != nullptr;
  if (gpus != nullptr && gpus->where.source != node->where.source) {
    step.resources_position = gpus->where;  // The flag, not the file that it overrides.
  }
  if (step.resources.varying.empty() && !step.has_other_targets) {
    require_offered(step.resources.for_trial({}), step);
  }
}

/// An sbatch script keeps Slurm's rules, and a Python function reads no command line.
bool is_verbatim(const Definition& definition) {
  const Node* command = setting(definition.document, "command");
  return definition.is_verbatim || definition.jobs || command == nullptr ||
         read_command(*command).names("parcels");
}

/// These judge by one metric, and would stop the very trials that are good by another.
void check_criteria(const Node& document, const Step& step) {
  if (step.prune && step.has_several_criteria()) {
    throw Error(setting(document, "prune")->where,
                step.further_objectives.empty()
                    ? "pruning would stop trials for falling behind those that break `require`"
                    : "pruning goes by one metric, and there are several objectives",
                step.further_objectives.empty()
                    ? "remove `prune`, or remove `require` and filter the results with --where"
                    : "remove `prune`, or keep one objective and list the others under `metrics`");
  }
  if (step.search.target && !step.further_objectives.empty()) {
    throw Error(step.search.where, "`target` is one value, and there are several objectives",
                "keep one objective, and put bounds on the others under `require`");
  }
}

void check_steering(const Step& step) {
  const Search& search = step.search;
  if ((search.is_adaptive() || search.target || !search.require.empty()) && !step.objective) {
    throw Error(search.where, "this search needs to know what is good",
                "name a metric to maximize or minimize");
  }
  if (step.is_steered() && step.links && step.links->for_each) {
    throw Error(search.where, "such a search cannot be crossed with `for_each`",
                "use grid, random or sobol, with no time_limit, target or budget");
  }
  if (search.method == Search::Method::automatic && step.prune) {
    throw Error(search.where, "`auto` decides by itself how far each trial trains",
                "remove `prune`, or use it with another method such as bayes");
  }
  if (search.budget && search.budget->steps && !step.progress && !step.objective) {
    throw Error(search.where, "a budget of steps needs something to count them by",
                "name the metric that counts up, as in `progress: epoch`");
  }
}

OnChange on_change_of(const Node& node) {
  return word_of(node, on_change_names, "answer");
}

Step read_step(const Node& document, const Definition& definition, const TargetTraits& target,
               std::vector<std::string>& warnings) {
  Step step{.name = definition.step,
            .traits = target,
            .reuse = read_optional(document, "reuse", boolean_of).value_or(true),
            .isolate = read_optional(document, "isolate", boolean_of),
            .on_change = read_optional(document, "on_change", on_change_of),
            .reruns = definition.reruns,
            .limits = read_limits(document),
            .max_parallel = read_optional(document, "max_parallel", positive_count_of),
            .max_failures = read_optional(document, "max_failures", positive_count_of),
            .snapshot = read_snapshot(definition, target),
            .recipe = read_recipe(document, definition.target_defaults)};
  step.recipe.arguments = {.is_verbatim = is_verbatim(definition), .parser = definition.parser};
  read_reporting(document, step);
  read_target(definition, step);
  read_step_resources(document, definition.target_defaults, step);
  if (definition.jobs) {
    read_job_list(definition, step, warnings);
    step.scheduling = read_scheduling(definition, step.space);
    return step;
  }
  if (setting(document, "template") != nullptr) {
    read_template(definition, step, warnings);
  } else {
    const Node& command = required_setting(document, "command", "add it, or give one after --");
    set_command(step.recipe, read_command(command), setting(document, "resume_args"));
  }

  if (const Node* params = setting(document, "params");
      params != nullptr && !definition.is_verbatim) {
    refuse_odd_values(*params);
  }
  step.space = read_space(document, definition, mentioned_names(step, document), warnings);
  step.scheduling = read_scheduling(definition, step.space);
  step.search = read_search(document, step.space);
  add_required_metrics(step);
  if (step.search.method == Search::Method::automatic && step.has_several_criteria()) {
    step.search.method = Search::Method::bayes;  // No one curve says which trials to stop.
  }
  if (!step.space.seeds.empty()) {
    step.seeds = static_cast<int>(step.space.seeds.size());
  }
  if (setting(document, "config") != nullptr) {
    step.recipe.config = std::make_shared<const BaseConfig>(definition, step.space);
  } else if (definition.implies_args) {
    add_implied_args(step, document);
  }
  step.links = read_links(step, definition);
  check_steering(step);
  check_criteria(document, step);
  read_population(document, step);
  bind_names(step, document, warnings);
  if (step.recipe.script) {
    refuse_placeholders_of_the_node(step);
  }
  identify(step, document, definition.folder);
  step.is_choosy = step.recipe.is_choosy() || (step.progress && step.progress->total);
  return step;
}

double priority_of(const Node& node) {
  const double priority = number_of(node);
  if (priority < 1e-6 || priority > 1e6) {
    throw wrong_value(node, "a positive weight, from 1e-6 to 1e6",
                      "2 gets twice the share of the default, 1");
  }
  return priority;
}

}  // namespace

bool Step::has_done_condition() const {
  return recipe.done_when || (jobs && jobs->has_done_condition());
}

Experiment read_experiment(const Definition& definition, const TargetTraits& target) {
  const Node* type = setting(definition.target_defaults, "type");
  invariant(!target.is_local() || type == nullptr || type->text == local_name,
            "a step is read with its target's traits");
  const Node& document = definition.document;
  check_step_keys(document);
  if (const Node* notify = setting(document, "notify")) {
    read_notify(*notify);
  }
  Experiment experiment{.priority = read_optional(document, "priority", priority_of).value_or(1),
                        .only_adds = definition.file.empty() || !definition.only.empty() ||
                                     (definition.jobs && definition.jobs->is_partial)};
  experiment.step = read_step(document, definition, target, experiment.warnings);
  experiment.name = experiment_name(definition);
  return experiment;
}

Resources resources_of(const Step& step, const Params& params) {
  return step.resources.for_trial(params);
}

void require_offered(const Resources& resources, const Step& step) {
  if (resources.nodes > 1 && !step.traits.spans_nodes) {
    throw Error(step.resources_position,
                "trials on several nodes need a Slurm target without `pack`, or SSH hosts",
                "choose one with --target, or set `nodes` to 1");
  }
  if (step.traits.check_resources != nullptr) {
    step.traits.check_resources(resources, step.resources_position);
  }
}

bool is_offered(const Resources& resources, const Step& step) {
  try {
    require_offered(resources, step);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sweepq
