#include "spec/usage.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/text.h"
#include "spec/base_config/base_config.h"
#include "spec/built_ins.h"
#include "spec/fields.h"
#include "spec/links.h"
#include "spec/mentions.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

using Names = Arguments::Names;

/// The names that a trial's `Params` may hold.
std::vector<std::string> param_names(const Space& space) {
  std::vector<std::string> names = space.names;
  if (!space.seeds.empty()) {
    names.emplace_back("seed");
  }
  return names;
}

void require_param(const std::string& name, const Space& space, const SourcePosition& where) {
  const std::vector<std::string> names = param_names(space);
  if (std::ranges::find(names, name) == names.end()) {
    throw Error(where, "no parameter is called " + in_quotes(name), suggest(name, names));
  }
}

Error unknown_placeholder(const Placeholder& placeholder, const Space& space,
                          const SourcePosition& where) {
  const std::string text = to_string(placeholder);
  if (placeholder.name == "resume_args") {
    return {where, text + " cannot be filled in here",
            "set `resume_args`, and use it as a word of the command"};
  }
  std::vector<std::string> names = space.names;
  names.insert(names.end(), built_in_names.names.begin(), built_in_names.names.end());
  return {where, "unknown placeholder " + text,
          nearest(placeholder.name, names)
              ? suggest(placeholder.name, names)
              : "add it to the parameters, or write {" + text + "} for the text itself"};
}

void check_format(const Placeholder& placeholder, const SourcePosition& where) {
  const bool is_style = is_args_style(placeholder.format);
  if (placeholder.name == "args" && !is_style && !placeholder.format.empty()) {
    throw Error(where, "unknown style in " + to_string(placeholder),
                "use {args}, {args:equals}, {args:hydra} or {args:papermill}");
  }
  if (placeholder.name != "args" && is_style) {
    throw Error(where, "only {args} has the style " + in_quotes(placeholder.format),
                "write {" + placeholder.name + "}");
  }
}

/// Some built-in placeholders need a key.
void require_source(const std::string& name, const Step& step, const SourcePosition& where) {
  if (name == "checkpoint" && !step.recipe.checkpoint && !step.recipe.finds_checkpoints()) {
    throw Error(where, "{checkpoint} has nothing to match",
                "use it only in `resume_args`, or add a pattern, such as `checkpoint: \"*.pt\"`");
  }
  if (name == "config" && !step.recipe.config) {
    throw Error(where, "{config} has no file to be a copy of",
                "add one, such as `config: base.yaml` or --set config=base.yaml");
  }
  if (name == "progress" && !step.progress) {
    throw Error(where, "{progress} has no metric to go by", "add one, such as `progress: epoch`");
  }
  if (name == "remaining" && !(step.progress && step.progress->total)) {
    throw Error(where, "{remaining} has no total to count down from",
                "add one, such as `progress: {metric: epoch, total: 90}`");
  }
}

/// The recipe's, and the others that a trial's values go into.
std::vector<const Template*> templates_of(const Step& step) {
  std::vector<const Template*> all = step.recipe.templates();
  if (step.progress && step.progress->total) {
    all.push_back(&*step.progress->total);
  }
  if (step.links) {
    for (const Input& input : step.links->inputs) {
      all.push_back(&input.pattern);
    }
  }
  return all;
}

void bind_template(const Template& text, Step& step) {
  for (const Placeholder& placeholder : text.placeholders) {
    if (step.space.slot_of(placeholder.name)) {
      step.recipe.required.emplace(placeholder.name, text.where);
    } else if (is_built_in(placeholder.name)) {
      require_source(placeholder.name, step, text.where);
    } else if (!step.links || !step.links->is_borrowed(placeholder.name)) {
      throw unknown_placeholder(placeholder, step.space, text.where);
    }
    check_format(placeholder, text.where);
  }
  for (const Placeholder& lookalike : text.lookalikes) {
    if (lookalike.name == "args") {
      check_format(lookalike, text.where);
    } else if (step.space.slot_of(lookalike.name) || is_built_in(lookalike.name)) {
      throw Error(text.where, "unknown format in " + to_string(lookalike),
                  "use one like .1e, 03d or raw, or write {" + to_string(lookalike) +
                      "} for the text itself");
    }
  }
}

/// A verbatim command is taken at its word. So is one that only echoes, sleeps or the like, unless
/// it asks for `{args}`.
Uses uses_for(const Command& command, const Arguments& arguments) {
  Uses uses = uses_in(command);
  if (arguments.is_verbatim || (!command.names("args") &&
                                std::ranges::none_of(calls_of(command), &Call::is_users_program))) {
    std::ranges::fill(uses | std::views::values, Use::value);
  }
  return uses;
}

void add_quoted_texts(const Node& node, Names& texts) {
  // What comes from Python has no line, and has quotes around its numbers too.
  if (node.quoted && (node.where.line > 0 || node.text.find_first_of("[{'\"") == 0)) {
    texts.insert(node.text);
  }
  for (const Node& child : node.children) {
    add_quoted_texts(child, texts);
  }
}

/// Those that `{args}` leaves out, whatever the command does with them.
Names names_kept_from_args(const Step& step, const Node& document) {
  const std::vector<std::string>& not_taken = step.recipe.arguments.parser.not_taken;
  Names names = step.recipe.config ? step.recipe.config->written() : Names{};
  names.insert(not_taken.begin(), not_taken.end());
  for (const Parameter* parameter : all_parameters(step.space.params)) {
    if (std::holds_alternative<Cases>(parameter->domain)) {
      names.insert(step.space.names[parameter->slot]);
    }
  }
  for (const Node& name : listed_under(document, "omit_args")) {
    require_param(text_of(name), step.space, name.where);
    names.insert(name.text);
  }
  return names;
}

void complete_arguments(Step& step, const Node& document) {
  const Command& command = step.recipe.command;
  Arguments& arguments = step.recipe.arguments;
  arguments.left_out.merge(names_kept_from_args(step, document));
  for (const auto& [name, use] : uses_for(command, arguments)) {
    const bool is_passed =
        (use == Use::value && std::ranges::count(arguments.parser.also_taken, name) == 0) ||
        arguments.left_out.contains(name);
    (is_passed ? arguments.left_out : arguments.also_named).insert(name);
  }
  for (const Template* text : command.templates()) {
    for (const Placeholder& placeholder : text->placeholders) {
      if (placeholder.name == "args") {
        arguments.styles.insert(placeholder.format);
        arguments.where = text->where;
      }
    }
  }
  if (const Node* params = setting(document, "params")) {
    add_quoted_texts(*params, arguments.quoted_texts);
  }
}

/// Those that the step has only in its command, and there for no greater use than `most`.
Names names_used_at_most(Use most, Step step, const Node& document) {
  Names names;
  for (const auto& [name, use] : uses_for(step.recipe.command, step.recipe.arguments)) {
    if (use <= most) {
      names.insert(name);
    }
  }
  step.recipe.command = {};
  step.recipe.resuming_command.reset();
  for (const std::string& name : mentioned_names(step, document)) {
    names.erase(name);
  }
  return names;
}

/// Adds what the used expressions read, and what those read in turn.
void add_inputs(Names& used, const Space& space) {
  const auto parameters = all_parameters(space.params);
  for (std::size_t before = 0; before != used.size();) {
    before = used.size();
    for (const Parameter* parameter : parameters) {
      const auto* expression = std::get_if<Expression>(&parameter->domain);
      if (expression != nullptr && used.contains(space.names[parameter->slot])) {
        used.insert(expression->names().begin(), expression->names().end());
      }
    }
  }
}

Names used_names(const Step& step, const Node& document) {
  const std::vector<std::string> mentioned = mentioned_names(step, document);
  Names used;
  std::ranges::set_difference(mentioned, names_used_at_most(Use::output, step, document),
                              std::inserter(used, used.end()));
  if (used.contains("args")) {
    for (const std::string& name : param_names(step.space)) {
      if (!step.recipe.arguments.left_out.contains(name)) {
        used.insert(name);
      }
    }
  }
  add_inputs(used, step.space);
  return used;
}

/// Cases are used if their label is, or anything that they set.
bool is_used(const Parameter& parameter, const Space& space, const Names& used) {
  const auto sets_used_name = [&](const Case& one) {
    return std::ranges::any_of(one.group.constants,
                               [&](const Constant& constant) {
                                 return used.contains(space.names[constant.slot]);
                               }) ||
           std::ranges::any_of(one.group.parameters,
                               [&](const Parameter& inner) { return is_used(inner, space, used); });
  };
  const auto* cases = std::get_if<Cases>(&parameter.domain);
  return used.contains(space.names[parameter.slot]) ||
         (cases != nullptr && std::ranges::any_of(*cases, sets_used_name));
}

void check_axes_are_used(const Step& step, const Names& used) {
  const Space& space = step.space;
  for (const Parameter* parameter : all_parameters(space.params)) {
    if (parameter->size > 1 && !is_used(*parameter, space, used)) {
      const std::string& name = space.names[parameter->slot];
      if (const Command& command = step.recipe.command; command.names(name)) {
        throw Error(parameter->where,
                    "{" + name + "} only names an output, so the program does not get its value",
                    "write " + line_with(command, "{args}") + ", or write {" + name +
                        ":str} there if the program needs no more");
      }
      throw Error(parameter->where, "nothing uses " + in_quotes(name) + ", so its trials are alike",
                  "put {" + name + "} or {args} in the command, or list it in `omit_args` if the " +
                      "script reads SWEEPQ_PARAMS");
    }
  }
}

void require_config_to_be_passed(const Step& step) {
  const SourcePosition& where = step.recipe.config->where();
  if (step.space.slot_of("config")) {
    throw Error(where, "a parameter called 'config' would hide {config}", "rename the parameter");
  }
  if (std::ranges::none_of(step.recipe.templates(), [](const Template* text) {
        return std::ranges::count(text->placeholders, "config", &Placeholder::name) > 0;
      })) {
    throw Error(where, "nothing tells the script of the trial's copy of this file",
                "put {config} where the script takes it, as in " +
                    line_with(step.recipe.command, "--config {config}"));
  }
}

/// A parameter that is no key of the config must have another use. `{args}` counts as one, unless
/// the name looks like a mistyped key.
void check_keys_of_config(const Step& step, const Node& document, const Names& used) {
  const BaseConfig& config = *step.recipe.config;
  Names named = names_kept_from_args(step, document);
  std::ranges::copy(mentioned_names(step, document), std::inserter(named, named.end()));
  for (const std::string& name : step.space.names) {
    const bool is_dotted = name.find('.') != std::string::npos;
    if (named.contains(name) || (used.contains(name) && !(is_dotted && used.contains("args")))) {
      continue;
    }
    const std::optional<std::string> similar = config.nearest_key(name);
    if (similar || !used.contains(name)) {
      throw Error(config.where(), fmt::format("{} has no key {}", config.file(), in_quotes(name)),
                  fmt::format("{} add it to that file, or put {{{}}} in the command",
                              similar ? "did you mean " + in_quotes(*similar) + "? If not,"
                                      : "correct the parameter's name,",
                              name));
    }
  }
}

}  // namespace

std::vector<std::string> mentioned_names(const Step& step, const Node& document) {
  Names names = step.recipe.config ? step.recipe.config->written() : Names{};
  for (const Template* text : templates_of(step)) {
    for (const Placeholder& placeholder : text->placeholders) {
      names.insert(placeholder.name);
    }
  }
  for (const ResourceRequest& request : step.resources.varying) {
    const std::vector<std::string> read = request.names();
    names.insert(read.begin(), read.end());
  }
  for (const Node& name : listed_under(document, "omit_args")) {
    names.insert(text_of(name));
  }
  return {names.begin(), names.end()};
}

Names names_only_in_longer_words(const Step& step, const Node& document) {
  return names_used_at_most(Use::part, step, document);
}

Names names_only_in_command(const Step& step, const Node& document) {
  Names names = names_used_at_most(Use::value, step, document);
  for (const std::string& name : names_kept_from_args(step, document)) {
    names.erase(name);
  }
  return names;
}

void add_implied_args(Step& step, const Node& document) {
  const Command command = read_command(*document.find("command"));
  Arguments& arguments = step.recipe.arguments;
  const Uses uses = uses_for(command, arguments);
  const auto has = [&](Use use) {
    return std::ranges::any_of(
        uses, [&](const auto& one) { return one.second == use && step.space.slot_of(one.first); });
  };
  if (command.names("args") || has(Use::value) || (has(Use::part) && !has(Use::output))) {
    return;
  }
  for (const auto& [name, use] : uses) {
    if (use != Use::output) {
      arguments.left_out.insert(name);
    }
  }
  const bool has_values =
      !step.space.names.empty() || (step.seeds && !arguments.left_out.contains("seed"));
  const Node* resume_args = setting(document, "resume_args");
  if (has_values && !arguments.is_verbatim) {
    set_command(step.recipe, with_word_for_program(command, "args"), resume_args);
  } else if (has_values || !command.script || command.script->takes_more_words()) {
    // With no values it is still added if it can be: trials of an earlier run may be waiting.
    set_command(step.recipe, with_last_word(command, "args"), resume_args);
  }
}

void bind_names(Step& step, const Node& document, std::vector<std::string>& warnings) {
  for (const Template* text : templates_of(step)) {
    bind_template(*text, step);
  }
  for (const ResourceRequest& request : step.resources.varying) {
    for (const std::string& name : request.names()) {
      require_param(name, step.space, request.where());
      if (std::holds_alternative<Template>(request.amount)) {
        step.recipe.required.emplace(name, request.where());
      }
    }
  }
  if (step.progress && step.progress->total) {
    for (const Placeholder& total : step.progress->total->placeholders) {
      require_param(total.name, step.space, step.progress->total->where);
    }
  }
  complete_arguments(step, document);

  const Names used = used_names(step, document);
  if (step.recipe.config) {
    require_config_to_be_passed(step);
    check_keys_of_config(step, document, used);
  }
  check_axes_are_used(step, used);
  if (step.space.seeds.size() > 1 && !used.contains("seed")) {
    warnings.push_back(warning(document.find("seeds")->where, "nothing passes the seed on",
                               "put {seed} or {args} in the command, or list it in `omit_args`"));
  }
}

}  // namespace sweepq
