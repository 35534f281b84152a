#include "spec/flags.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "spec/distribution.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/pipeline.h"
#include "spec/reporting.h"
#include "spec/set_flag.h"
#include "spec/target_list.h"

namespace sweepq {
namespace {

template <class Texts>
Node list_of(const Texts& texts, const SourcePosition& where) {
  Node list = Node::list({}, where);
  for (const auto& text : texts) {
    list.children.push_back(Node::scalar(std::string(text), where));
  }
  return list;
}

bool is_number(std::string_view text) {
  return parse_number(text).has_value();
}

/// `1..5`, and with a step `1..9..2` or `1..9:2`.
std::optional<Node> parse_range(std::string_view text, const SourcePosition& where) {
  std::vector<std::string_view> numbers;
  for (std::size_t dots = text.find(".."); dots != std::string_view::npos; dots = text.find("..")) {
    numbers.push_back(text.substr(0, dots));
    text.remove_prefix(dots + 2);
  }
  if (numbers.empty() || text.starts_with('.')) {
    return std::nullopt;
  }
  std::ranges::copy(split(text, ':'), std::back_inserter(numbers));
  if (!std::ranges::all_of(numbers, is_number)) {
    return std::nullopt;
  }
  return map_node("range", list_of(numbers, where));
}

/// Splits at commas, but not at `\,` or inside a pair of brackets.
std::vector<std::string> split_values(std::string_view text) {
  const auto count_of_any = [text](std::string_view characters) {
    return std::ranges::count_if(
        text, [characters](char c) { return characters.find(c) != std::string_view::npos; });
  };
  const bool is_balanced = count_of_any("([{") == count_of_any(")]}");
  std::vector<std::string> values(1);
  int depth = 0;
  for (const char c : text) {
    depth += is_balanced && (c == '(' || c == '[' || c == '{') ? 1 : 0;
    depth -= is_balanced && (c == ')' || c == ']' || c == '}') ? 1 : 0;
    if (c == ',' && values.back().ends_with('\\')) {
      values.back().back() = ',';
    } else if (c == ',' && depth <= 0) {
      values.emplace_back();
    } else {
      values.back() += c;
    }
  }
  return values;
}

void append_range(Node& list, const Node& parameter) {
  constexpr std::uint64_t most_listed = 100'000;
  const Range range = read_range(parameter);
  if (range.count + list.children.size() > most_listed) {
    throw Error(list.where, "this range is too long to stand in a list", "give it by itself");
  }
  for (std::uint64_t i = 0; i < range.count; ++i) {
    list.children.push_back(Node::scalar(range.at(i), list.where));
  }
}

Node parse_values(std::string_view text, const SourcePosition& where) {
  const std::vector<std::string> values = split_values(text);
  Node list = Node::list({}, where);
  for (const std::string& padded : values) {
    const std::string value(values.size() > 1 ? trim(padded) : padded);
    if (value.empty()) {
      throw Error(where, "one of the values is empty",
                  "separate values by single commas, with no spaces");
    }
    if (const auto range = parse_range(value, where)) {
      append_range(list, *range);
    } else {
      list.children.push_back(Node::scalar(value, where));
    }
  }
  return list;
}

/// `uniform:0:1`, and with a `q`, `uniform:0:1:0.1`.
std::optional<Node> parse_distribution(std::string_view text, const SourcePosition& where) {
  const std::vector<std::string> kinds{"uniform",    "log_uniform", "int", "normal",
                                       "log_normal", "range",       "beta"};
  const auto fields = split(text, ':');
  const std::string kind(fields.front());
  const auto numbers = std::span(fields).subspan(1);
  if (numbers.empty()) {
    return std::nullopt;
  }
  if (std::ranges::find(kinds, kind) == kinds.end()) {
    if (numbers.size() > 1 && std::ranges::all_of(numbers, is_number) && nearest(kind, kinds)) {
      throw Error(where, "unknown distribution " + in_quotes(kind), suggest(kind, kinds));
    }
    return std::nullopt;
  }
  if (numbers.size() != 2 && numbers.size() != 3) {
    throw Error(where, in_quotes(kind) + " takes two numbers, and perhaps a spacing",
                "write it like " + kind + ":1:8 or " + kind + ":1:8:2");
  }
  Node parameter = map_node(kind, list_of(numbers.first(2), where));
  if (numbers.size() == 3) {
    parameter.set(kind == "range" ? "step" : "q", Node::scalar(std::string(numbers[2]), where));
  }
  return parameter;
}

Node parse_domain(std::string_view text, const SourcePosition& where) {
  const std::string_view after_colon = text.substr(text.find(':') + 1);
  if (text.starts_with("expr:")) {
    return map_node("expr", Node::scalar(std::string(after_colon), where));
  }
  if (text.starts_with("choice:")) {
    const bool has_commas = after_colon.find(',') != std::string_view::npos;
    return has_commas ? parse_values(after_colon, where) : list_of(split(after_colon, ':'), where);
  }
  if (auto distribution = parse_distribution(text, where)) {
    return std::move(*distribution);
  }
  if (auto range = parse_range(text, where)) {
    return std::move(*range);
  }
  Node values = parse_values(text, where);
  return values.children.size() == 1 ? std::move(values.children.front()) : std::move(values);
}

/// One word with spaces or shell syntax in it is a script, and anything else is run directly.
Node command_node(const std::vector<std::string>& words) {
  const SourcePosition where{"the command"};
  for (const std::string& word : words) {
    check_flag_text(word, where.source);
  }
  const bool is_script =
      words.size() == 1 && words[0].find_first_of(" \t\n|&;<>()$`\\\"'*?~") != std::string::npos;
  return is_script ? Node::scalar(words[0], where) : list_of(words, where);
}

/// The map under `key`, which is made if it is not there.
Node& section(Node& step, const std::string& key, const SourcePosition& where) {
  if (setting(step, key) == nullptr) {
    return step.set(key, Node::map(where));
  }
  members_of(*step.find(key), "{key: value}");
  return *step.find(key);
}

void apply_params(Node& step, const std::vector<std::string>& flags) {
  std::set<std::string> given;
  for (const std::string& flag : flags) {
    const Node parameter = parse_param_flag(flag);
    if (!given.insert(parameter.key).second) {
      throw Error(parameter.where, "this parameter is given twice",
                  "list its values once, as in -p " + parameter.key + "=a,b");
    }
    section(step, "params", {"-p"}).set(parameter.key, parameter);
  }
}

void apply_metrics(Node& step, const std::vector<std::string>& flags) {
  const SourcePosition where{"--metric"};
  Node metrics = Node::list({}, where);
  if (const Node* listed = setting(step, "metrics")) {
    std::ranges::copy(items_of(*listed), std::back_inserter(metrics.children));
  }
  for (const std::string& flag : flags) {
    check_flag_text(flag, where.source);
    const std::size_t equals = flag.find('=');
    if (equals == std::string::npos) {
      std::ranges::move(list_of(split(flag, ','), where).children,
                        std::back_inserter(metrics.children));
    } else {
      metrics.children.push_back(
          map_node(flag.substr(0, equals), Node::scalar(flag.substr(equals + 1), where)));
    }
  }
  step.set("metrics", std::move(metrics));
}

/// Together they replace all of the file's.
void apply_objectives(Node& step, const SpecFlags& flags) {
  step.erase("maximize");
  step.erase("minimize");
  for (const auto& [key, text] : flags.objectives) {
    const SourcePosition where{"--" + key};
    check_flag_text(text, where.source);
    std::vector<Node> names;
    std::ranges::copy(listed_under(step, key), std::back_inserter(names));
    for (const Node& name : listed_metrics(list_of(split(text, ','), where))) {
      names.push_back(text_node(name.text, where));
    }
    step.set(key, names.size() == 1 ? names.front() : Node::list(names, where));
  }
}

void set_from_flag(Node& map, std::string key, const std::optional<std::string>& text,
                   const std::string& flag) {
  if (text) {
    check_flag_text(*text, flag);
    map.set(std::move(key), text_node(*text, {flag}));
  }
}

Node budget_from_flag(const std::string& text) {
  check_flag_text(text, "--budget");
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw Error({"--budget"}, "a budget needs its unit", "write steps=500 or gpu_hours=24");
  }
  return map_node(text.substr(0, equals), text_node(text.substr(equals + 1), {"--budget"}));
}

void apply_search(Node& step, const SpecFlags& flags) {
  if (const Node* method = setting(step, "search"); method != nullptr && method->is_scalar()) {
    step.set("search", map_node("method", *method));
  }
  if (flags.search == "grid") {
    // Its trials and seed were meant for sampling. Its conditions hold for a grid too.
    Node& old = section(step, "search", {"--search"});
    std::erase_if(old.children, [](const Node& member) { return member.key != "require"; });
  }
  const char* limit = flags.trials ? "--trials" : "--budget";
  Node& search = section(step, "search", {flags.search ? "--search" : limit});
  set_from_flag(search, "method", flags.search, "--search");
  set_from_flag(search, "trials", flags.trials, "--trials");
  if (flags.budget) {
    search.set("budget", budget_from_flag(*flags.budget));
  }
}

void apply_resources(Node& step, const SpecFlags& flags) {
  const auto apply = [&step](const std::string& key, const std::optional<std::string>& text) {
    if (text) {
      set_from_flag(section(step, "resources", {"--" + key}), key, text, "--" + key);
    }
  };
  apply("gpus", flags.gpus);
  apply("cpus", flags.cpus);
  apply("memory", flags.memory);
  apply("time", flags.time);
}

/// The file's other keys belong to its own method, but any method can use its `step`.
void apply_prune(Node& step, Node rule) {
  const Node* old = setting(step, "prune");
  if (old != nullptr && old->is_map() && rule.is_scalar()) {
    if (const Node* method = setting(*old, "method");
        method != nullptr && method->text == rule.text) {
      return;
    }
    rule = map_node("method", rule);
    if (const Node* counter = setting(*old, "step")) {
      rule.set("step", *counter);
    }
  }
  step.set("prune", std::move(rule));
}

}  // namespace

void check_flag_text(std::string_view text, const std::string& flag) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error({flag}, in_quotes(text) + " holds a NUL", "remove it");
  }
  if (!is_valid_utf8(text)) {
    throw Error({flag}, in_quotes(text) + " is not UTF-8",
                "use a UTF-8 locale, or rename what it refers to");
  }
}

Node parse_param_flag(std::string_view flag) {
  check_flag_text(flag, "-p");
  const std::size_t equals = flag.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    throw Error({"-p"}, in_quotes(flag) + " is not of the form name=values",
                "write it like -p lr=0.1,0.01");
  }
  const std::string name(trim(flag.substr(0, equals)));
  Node parameter = parse_domain(flag.substr(equals + 1), {"-p " + printable(name)});
  parameter.key = name;
  return parameter;
}

void apply_flags(Node& document, const SpecFlags& flags) {
  if (is_pipeline(document)) {
    apply_flags_to_steps(document, flags);
  } else {
    apply_flags_to_step(document, flags);
  }
}

void apply_flags_to_step(Node& step, const SpecFlags& flags) {
  if (!flags.command.empty()) {
    step.set("command", command_node(flags.command));
  }
  apply_params(step, flags.params);
  if (!flags.metrics.empty()) {
    apply_metrics(step, flags.metrics);
  }
  if (!flags.objectives.empty()) {
    apply_objectives(step, flags);
  }
  apply_resources(step, flags);
  if (flags.prune) {
    apply_prune(step, parse_flag_value(*flags.prune, {"--prune"}));
  }
  if (flags.search || flags.trials || flags.budget) {
    apply_search(step, flags);
  }
  Node* rows = step.find("rows");
  if (rows != nullptr && rows->is_map()) {
    set_from_flag(*rows, "file", flags.rows, "--rows");
  } else {
    set_from_flag(step, "rows", flags.rows, "--rows");
  }
  set_from_flag(step, "name", flags.name, "--name");
  set_from_flag(step, "max_parallel", flags.jobs, "-j");
  if (flags.target) {
    step.set("target", parse_target_flag(*flags.target));
  }
  set_from_flag(step, "retries", flags.retries, "--retries");
  set_from_flag(step, "timeout", flags.timeout, "--timeout");
  set_from_flag(step, "priority", flags.priority, "--priority");
  set_from_flag(step, "seeds", flags.seeds, "--seeds");
  set_from_flag(step, "max_failures", flags.max_failures, "--max-failures");
  for (const std::string& flag : flags.settings) {
    if (!is_target_setting(flag)) {
      apply_setting(step, flag);
    }
  }
}

}  // namespace sweepq
