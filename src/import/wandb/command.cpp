#include "import/wandb/command.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "import/swept.h"
#include "spec/envvar.h"
#include "spec/messages.h"

namespace sweepq::wandb {
namespace {

constexpr std::string_view config_file = "{trial_dir}/wandb-config.json";

constexpr auto macros = std::to_array<std::string_view>(
    {"${env}", "${interpreter}", "${program}", "${args}", "${args_no_boolean_flags}",
     "${args_no_hyphens}", "${args_no_equals}", "${args_json}", "${args_json_file}",
     "${args_append_hydra}", "${args_override_hydra}"});

/// A template for the entries as a Python dict or a JSON object.
std::string map_template(const std::vector<Entry>& entries, bool in_json) {
  const char quote = in_json ? '"' : '\'';
  std::vector<std::string> items;
  for (const Entry& entry : entries) {
    std::string value;
    if (!entry.parameter) {
      value = map_template(entry.members, in_json);
    } else if (entry.parameter->is_simple_text) {
      value = fmt::format("{0}{{{1}}}{0}", quote, entry.parameter->name());
    } else {
      value = fmt::format("{{{}:{}}}", entry.parameter->name(), in_json ? "json" : "repr");
    }
    items.push_back(fmt::format("{0}{1}{0}: {2}", quote, entry.key, value));
  }
  return "{" + join(items, ", ") + "}";
}

/// W&B passes a group of nested parameters as one dict.
std::string value_template(const Entry& entry) {
  return entry.parameter ? entry.parameter->placeholder()
                         : map_template(entry.members, /*in_json=*/false);
}

bool is_flat(const std::vector<Entry>& entries) {
  return std::ranges::all_of(entries,
                             [](const Entry& entry) { return entry.parameter.has_value(); });
}

Words words_for(const Entry& entry, std::string_view macro) {
  if (macro == "${args_no_equals}") {
    return {"--" + entry.key, value_template(entry)};
  }
  if (macro == "${args_no_boolean_flags}" && entry.parameter && entry.parameter->has_booleans) {
    return {"{" + entry.key + ":flag}"};
  }
  std::string prefix = "--";
  if (macro == "${args_no_hyphens}") {
    prefix = "";
  } else if (macro.ends_with("_hydra}")) {
    prefix = macro == "${args_append_hydra}" ? "+" : "++";
  }
  return {prefix + entry.key + "=" + value_template(entry)};
}

Words arguments_for(const std::vector<Entry>& entries, std::string_view macro) {
  if (macro == "${args_json}") {
    return {map_template(entries, /*in_json=*/true)};
  }
  if (macro == "${args_json_file}") {
    return {std::string(config_file)};
  }
  // Our own {args} goes on working when a parameter is added to the converted file.
  const std::vector<Swept> parameters = all_parameters(entries);
  if (is_flat(entries) && macro == "${args_no_equals}") {
    return spaced_arguments(parameters);
  }
  if (is_flat(entries) && std::ranges::none_of(parameters, &Swept::has_collections) &&
      (macro == "${args}" || macro == "${args_no_hyphens}")) {
    return {macro == "${args}" ? "{args:equals}" : "{args:hydra}"};
  }
  Words words;
  for (const Entry& entry : entries) {
    std::ranges::move(words_for(entry, macro), std::back_inserter(words));
  }
  return words;
}

std::vector<Node> words_of_command(const Node& sweep) {
  const Node* command = given(sweep, "command");
  if (command == nullptr) {
    std::vector<Node> words;
    for (const char* macro : {"${env}", "${interpreter}", "${program}", "${args}"}) {
      words.push_back(text_node(macro, sweep.where));
    }
    return words;
  }
  if (!command->is_list() || command->children.empty()) {
    throw wrong_value(*command, "a list of words", "write it like [python, train.py, \"${args}\"]");
  }
  return command->children;
}

std::string program_of(const Node& sweep, Remarks& remarks) {
  if (const Node* program = given(sweep, "program")) {
    return text_of(*program);
  }
  remarks.obstacle = warning(sweep.where, "'program' is missing, so there is nothing to run",
                             "add it, or give a command after --");
  return "${program}";
}

Words expand(const Node& item, const Node& sweep, const std::vector<Entry>& entries,
             Remarks& remarks) {
  const std::string& word = text_of(item);
  if (!word.starts_with("${") || word.find('}') != word.size() - 1 ||
      word.starts_with("${envvar:")) {
    return {escape_all_but_envvars(printed(item))};
  }
  if (macros.at(place_of(item, macros, "macro")).starts_with("${args")) {
    return arguments_for(entries, word);
  }
  if (word == "${program}") {
    return {escape_all_but_envvars(program_of(sweep, remarks))};
  }
  return {word == "${env}" ? "/usr/bin/env" : "python"};
}

}  // namespace

void set_command(const Node& sweep, const std::vector<Entry>& entries, const SpecFlags& flags,
                 Node& document, Remarks& remarks) {
  const std::vector<Node> items =
      flags.command.empty() ? words_of_command(sweep) : std::vector<Node>{};
  Node& command = document.set("command", Node::list({}, sweep.where));
  for (const Node& item : items) {
    for (std::string& word : expand(item, sweep, entries, remarks)) {
      command.children.push_back(text_node(std::move(word), item.where));
    }
  }
  const auto has = [&items](std::string_view start) {
    return std::ranges::any_of(items,
                               [&](const Node& item) { return item.text.starts_with(start); });
  };
  if (flags.command.empty() && !has("${program}")) {
    warn_of_idle_keys(sweep, {"program"}, "`command` has no ${program}", remarks);
  }
  if (has("${args_json_file}")) {
    const std::string line = fmt::format(R"(printf %s "$SWEEPQ_WANDB_CONFIG" > {})", config_file);
    document.set("setup", text_node(line, sweep.where));
  }
  // With no macro for them, this is also what shows that the parameters are used.
  if (has("${args_json_file}") || !has("${args") || !is_flat(entries) ||
      std::ranges::any_of(all_parameters(entries), &Swept::needs_types)) {
    const Node config = text_node(map_template(entries, /*in_json=*/true), sweep.where);
    document.set("env", map_node("SWEEPQ_WANDB_CONFIG", config));
  }
  document.set("stand_ins", Node::list({text_node("wandb", sweep.where)}, sweep.where));
}

}  // namespace sweepq::wandb
