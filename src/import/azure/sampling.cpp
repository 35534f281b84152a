#include "import/azure/sampling.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"

// A related dialect says `parameters` for `settings`, `name` for a policy's `method`, and nests a
// policy's options under its name. That is read too.

namespace sweepq::azure {
namespace {

const std::vector<std::string> distributions{"choice",   "randint",     "uniform", "loguniform",
                                             "quniform", "qloguniform", "normal",  "lognormal",
                                             "qnormal",  "qlognormal"};

bool mentions(const Node& node, std::string_view word) {
  std::string text = to_lower(text_of(node));
  std::erase_if(text, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return text.find(word) != std::string::npos;
}

const Node& required_either(const Node& map, std::string_view key, std::string_view alias,
                            std::string_view advice) {
  const Node* other = given(map, alias);
  return given(map, key) == nullptr && other != nullptr ? *other : required(map, key, advice);
}

Node method_of(const Node& block) {
  const std::string_view advice = "pick random, grid or bayesian";
  const Node& method = required(block, "method", advice);
  for (const char* ours : {"random", "grid", "bayes"}) {
    if (mentions(method, ours)) {
      return text_node(ours, method.where);
    }
  }
  throw Error(method.where, "unknown sampling method " + in_quotes(method.text), advice);
}

std::string distribution_of(const Node& parameter, const std::string& method) {
  const Node& node = required(parameter, "distribution", "name one, such as choice or uniform");
  std::string name = to_lower(text_of(node));
  if (std::ranges::find(distributions, name) == distributions.end()) {
    throw Error(node.where, "unknown distribution " + in_quotes(node.text),
                suggest(name, distributions));
  }
  if (method == "grid" && name != "choice") {
    throw Error(node.where, "grid sampling cannot take " + in_quotes(name),
                "use choice, or random sampling");
  }
  if (method == "bayes" && name != "choice" && name != "uniform" && name != "quniform") {
    throw Error(node.where, "Bayesian sampling cannot take " + in_quotes(name),
                "use choice, uniform or quniform, or random sampling");
  }
  return name;
}

Node numbers_of(const std::string& name, std::string_view distribution, const Node& settings,
                Remarks& remarks) {
  const std::string advice = "add it, since " + std::string(distribution) + " needs it";
  const auto take = [&](std::string_view key) -> const Node& {
    return required(settings, key, advice);
  };
  if (distribution == "randint") {
    check_keys(settings, {"upper"});
    const Node& upper = take("upper");
    const std::int64_t last = integer_of(upper, 1, std::numeric_limits<std::int64_t>::max()) - 1;
    return bounded_node("int", Node::scalar("0", upper.where),
                        Node::scalar(std::to_string(last), upper.where), nullptr);
  }
  const bool is_normal = distribution.ends_with("normal");
  const bool is_log = distribution.find("log") != std::string_view::npos;
  const std::string_view first = is_normal ? "mu" : "min_value";
  const std::string_view second = is_normal ? "sigma" : "max_value";
  const Node* q = distribution.starts_with('q') ? &take("q") : nullptr;
  if (q == nullptr) {
    check_keys(settings, {first, second});
  } else {
    check_keys(settings, {first, second, "q"});
  }
  const Node& a = take(first);
  const Node& b = take(second);
  if (is_normal) {
    return distribution_node(is_log ? "log_normal" : "normal", a, b, q);
  }
  if (!is_log) {
    return bounded_node("uniform", a, b, q);
  }
  const Exponents exponents{a, b, false, "for 1e-5 to 1e-1, give -11.513 and -2.303"};
  return log_uniform_node(name, exponents, q, remarks);
}

Swept read_parameter(const Node& parameter, const std::string& method, Remarks& remarks) {
  check_keys(parameter, {"distribution", "settings", "parameters"});
  const std::string name = parameter.key.substr(parameter.key.starts_with("--") ? 2 : 0);
  const std::string distribution = distribution_of(parameter, method);
  const Node& settings =
      required_either(parameter, "settings", "parameters", "give the distribution's own");
  Swept swept;
  if (distribution == "choice") {
    check_keys(settings, {"options"});
    swept = choice_of(required(settings, "options", "list the values"), remarks);
  } else {
    swept.domain = numbers_of(name, distribution, settings, remarks);
  }
  swept.domain.key = name;
  swept.domain.where = parameter.where;
  return swept;
}

/// Our name for it, or nothing for no early termination.
std::optional<std::string> policy_name(const Node& policy, Remarks& remarks) {
  const Node* method = given(policy, given(policy, "method") != nullptr ? "method" : "name");
  for (const char* ours : {"bandit", "median", "truncation"}) {
    if (method != nullptr && mentions(*method, ours)) {
      return ours;
    }
  }
  if (method != nullptr && !mentions(*method, "notermination") && !mentions(*method, "none")) {
    remarks.warn(method->where,
                 "the unknown policy " + in_quotes(method->text) + " stops no trial early",
                 "pick bandit, medianstopping, truncationselection or notermination");
  }
  return std::nullopt;
}

std::optional<Node> prune_of(Node policy, Remarks& remarks) {
  check_keys(policy, {"method", "name", "evaluation_interval", "delay_evaluation", "slack_factor",
                      "slack_amount", "truncation_percentage", "exclude_finished_jobs", "bandit",
                      "truncationselection"});
  for (const char* nested : {"bandit", "truncationselection"}) {
    if (const Node* options = given(policy, nested)) {
      check_keys(*options, {"slack_factor", "slack_amount", "truncation_percentage"});
      lay_over(policy, Node(*options));
    }
  }
  const std::optional<std::string> name = policy_name(policy, remarks);
  Node prune = map_node("method", text_node(name.value_or(""), policy.where));
  const auto take = [&](bool applies, std::string_view key, const std::string& ours) {
    if (applies) {
      copy_setting(policy, key, prune, ours);
    } else {
      warn_of_idle_keys(policy, {key}, "the policy is " + name.value_or("none"), remarks);
    }
  };
  take(name.has_value(), "evaluation_interval", "interval");
  take(name.has_value(), "delay_evaluation", "delay");
  take(name == "bandit", "slack_factor", "slack_factor");
  take(name == "bandit", "slack_amount", "slack_amount");
  take(name == "truncation", "truncation_percentage", "percentage");
  take(name == "truncation", "exclude_finished_jobs", "exclude_finished");
  if (name == "truncation") {
    integer_of(required(policy, "truncation_percentage", "give a whole number from 1 to 99"), 1,
               99);
  }
  return name ? std::optional(prune) : std::nullopt;
}

void set_objective(const Node& block, Node& keys, Remarks& remarks) {
  const Node& metric = required_either(block, "primary_metric", "primary_metric_name",
                                       "give the name that the script logs");
  const Node* goal = given(block, "primary_metric_goal");
  if (goal == nullptr || (!mentions(*goal, "min") && !mentions(*goal, "max"))) {
    remarks.warn(goal == nullptr ? metric.where : goal->where,
                 "'primary_metric_goal' says neither min nor max, so the metric is maximized");
  }
  keys.set(goal != nullptr && mentions(*goal, "min") ? "minimize" : "maximize", metric);
}

Node count_of_runs(const Node& block, std::string_view key, std::int64_t most) {
  const Node* count = given(block, key);
  return count == nullptr ? Node::scalar("1", block.where)
                          : Node::scalar(std::to_string(integer_of(*count, 1, most)), count->where);
}

Node search_of(const Node& block, Node method, Remarks& remarks) {
  Node search = map_node("method", std::move(method));
  search.set("trials", count_of_runs(block, "max_total_runs", 1000));
  if (given(block, "max_total_runs") == nullptr) {
    remarks.warn(block.where, "with no 'max_total_runs' there is one trial", "set it");
  }
  if (const Node* minutes = given(block, "max_duration_minutes")) {
    if (number_of(*minutes) <= 0) {
      throw wrong_value(*minutes, "above zero", "leave it out to have no limit");
    }
    search.set("time_limit", Node::scalar(printed(*minutes) + "m", minutes->where));
  }
  return search;
}

}  // namespace

std::optional<Sampling> read_sampling(const Node& step, Remarks& remarks) {
  const Node* block = given(step, "hyperparameter_sampling");
  if (block == nullptr) {
    return std::nullopt;
  }
  check_keys(*block, {"method", "parameters", "policy", "primary_metric", "primary_metric_name",
                      "primary_metric_goal", "max_total_runs", "max_concurrent_runs",
                      "max_duration_minutes", "use_hyperparameter_sampling"});
  const Node* is_used = given(*block, "use_hyperparameter_sampling");
  if (block->children.empty() || (is_used != nullptr && !boolean_of(*is_used))) {
    remarks.warn(block->where,
                 "'hyperparameter_sampling' is empty or switched off, so the step runs once");
    return std::nullopt;
  }
  const Node method = method_of(*block);
  const Node& parameters = required(*block, "parameters", "list what to sample");
  Sampling sampling;
  Node& params = sampling.keys.set("params", Node::map(parameters.where));
  for (const Node& member : members_of(parameters, R"({"lr": {"distribution": ...}})")) {
    sampling.parameters.push_back(read_parameter(member, method.text, remarks));
    params.children.push_back(sampling.parameters.back().domain);
  }
  if (sampling.parameters.empty()) {
    throw Error(parameters.where, "there are no 'parameters' to sample",
                "list some, or remove `hyperparameter_sampling`");
  }
  set_objective(*block, sampling.keys, remarks);
  sampling.keys.set("search", search_of(*block, method, remarks));
  sampling.keys.set("max_parallel", count_of_runs(*block, "max_concurrent_runs", 100));
  const Node* policy = given(*block, "policy");
  if (auto prune = policy == nullptr ? std::nullopt : prune_of(*policy, remarks)) {
    if (method.text == "bayes") {
      throw Error(policy->where, "Bayesian sampling allows no early termination 'policy'",
                  "remove it, or use random sampling");
    }
    sampling.keys.set("prune", std::move(*prune));
  }
  return sampling;
}

}  // namespace sweepq::azure
