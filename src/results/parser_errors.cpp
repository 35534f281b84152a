#include "results/parser_errors.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/utf8.h"
#include "runner/log_reader.h"
#include "spec/value.h"

namespace sweepq {
namespace {

struct ParserRefusal {
  /// The end of the log, with the parser's usage text if it prints one.
  std::string log;
  Params params;
  /// What the group of the error's pattern has matched.
  std::string subject;

  bool shows(std::string_view text) const { return log.find(text) != std::string::npos; }
  const Value* value_of(std::string_view name) const { return find_value(params, name); }
};

std::vector<std::string> all_matches(std::string_view text, const RE2& pattern) {
  std::vector<std::string> matches;
  std::string match;
  for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, pattern, &match);) {
    matches.push_back(match);
  }
  return matches;
}

/// Hugging Face's parser lists no options with this error, and its names are not the usual ones.
std::optional<std::string> name_in_transformers(const std::string& name) {
  constexpr auto usual_names = std::to_array<std::pair<const char*, const char*>>({
      {"learning_rate", "lr"},
      {"num_train_epochs", "epochs num_epochs n_epochs max_epochs"},
      {"per_device_train_batch_size", "batch batch_size batch-size bs train_batch_size"},
      {"gradient_accumulation_steps", "grad_accum accumulation_steps"},
      {"weight_decay", "wd"},
      {"warmup_steps", "warmup"},
      {"lr_scheduler_type", "scheduler lr_scheduler"},
      {"optim", "optimizer"},
      {"eval_strategy", "evaluation_strategy"},
  });
  for (const auto& [theirs, usual] : usual_names) {
    if (name != theirs &&
        (is_listed(name, usual) || nearest(name, std::array{std::string(theirs)}))) {
      return theirs;
    }
  }
  return std::nullopt;
}

std::optional<std::string> option_meant_by(const std::string& name, const ParserRefusal& refusal) {
  static const RE2 option(R"([\[ |]--([\w.+-]+))");
  if (refusal.shows("HfArgumentParser") || refusal.shows("--per_device_train_batch_size")) {
    if (std::optional<std::string> theirs = name_in_transformers(name)) {
      return theirs;
    }
  }
  const std::string_view usage =
      std::string_view(refusal.log).substr(0, refusal.log.rfind("rror: "));
  std::vector<std::string> options = all_matches(usage, option);
  // click, typer, tyro and absl list no options, but offer the nearest.
  static const RE2 offer(R"((?:Did you mean|Possible options|Perhaps you meant)\W+([\w.-]+))");
  std::ranges::copy(all_matches(refusal.log, offer), std::back_inserter(options));
  std::erase(options, name);
  // LightningCLI puts a section before each name.
  const auto in_section = std::ranges::find_if(
      options, [&name](const std::string& one) { return one.ends_with("." + name); });
  return in_section == options.end() ? nearest(name, options) : *in_section;
}

std::string advice_on_option(const std::string& name, const ParserRefusal& refusal) {
  if (refusal.shows("--hydra-help")) {
    return "Hydra takes name=value, so write {args:hydra} in the command";
  }
  if (refusal.shows("{fit,validate,test,predict}")) {
    return "LightningCLI takes options after a subcommand, so put `fit` before the parameters";
  }
  const std::optional<std::string> meant = option_meant_by(name, refusal);
  return fmt::format("the script has no option --{}, so {}, or list it in `omit_args`", name,
                     meant ? "rename the parameter to " + in_quotes(*meant)
                           : "rename the parameter after one that its --help lists");
}

std::string advice_on_unknown_words(const ParserRefusal& refusal) {
  static const RE2 word(R"(([^\s',]+))");
  const std::vector<std::string> words = all_matches(refusal.subject, word);
  for (const std::string& one : words) {
    const std::string name = one.substr(0, one.find('='));
    if (name.starts_with("--") && refusal.value_of(name.substr(2)) != nullptr) {
      return advice_on_option(name.substr(2), refusal);
    }
    if (name != one && refusal.value_of(name) != nullptr) {
      return refusal.shows("--hydra-help")
                 ? "Hydra takes no flag between overrides, so put flags such as --config-name first"
                 : "the script takes --name value, so write {args} in place of {args:hydra}";
    }
  }
  for (const auto& [name, value] : refusal.params) {
    if (value.items.size() > 1 && std::ranges::count(words, to_string(value.items.back())) > 0) {
      return fmt::format(
          "--{0} takes one word, and the list gave it several, so write --{0}={{{0}:json}} in the "
          "command",
          name);
    }
  }
  return {};
}

std::string advice_on_named_option(const ParserRefusal& refusal) {
  return refusal.value_of(refusal.subject) == nullptr ? ""
                                                      : advice_on_option(refusal.subject, refusal);
}

std::string advice_on_value(const ParserRefusal& refusal) {
  // argparse lists all of an option's spellings, as in `-e/--epochs`.
  for (std::string_view name : split(refusal.subject, '/')) {
    name.remove_prefix(std::min(name.find_first_not_of('-'), name.size()));
    const Value* value = refusal.value_of(name);
    if (value == nullptr) {
      continue;
    }
    std::string fix = "change its values";
    if (value->text == "None") {
      fix = refusal.shows("Parser key") ? "write null for it" : "leave it out of that case";
    } else if (to_number(*value) &&
               RE2::PartialMatch(refusal.log,
                                 R"(invalid int|class 'int'|valid integer|for int\(\))")) {
      fix = "give whole numbers: draw them as int:LOW:HIGH, or put int() around an expression";
    } else if (value->kind == Value::Kind::boolean && refusal.shows("expected one argument")) {
      fix = fmt::format("write --{0} {{{0}}} in the command", name);
    }
    return fmt::format("the script refuses the parameter {}={}, so {}", name, to_string(*value),
                       fix);
  }
  return {};
}

std::string advice_on_missing_option(const ParserRefusal& refusal) {
  return fmt::format("add --{0} VALUE to the command, or give -p {0}=VALUES", refusal.subject);
}

std::string advice_on_subcommand(const ParserRefusal& /*refusal*/) {
  return "the script needs a subcommand, so put one such as `fit` before the parameters";
}

std::string advice_on_unknown_key(const ParserRefusal& refusal) {
  return refusal.value_of(refusal.subject) == nullptr
             ? ""
             : fmt::format(
                   "Hydra's config has no '{0}', so rename the parameter after a key that "
                   "`--cfg job` shows, or to '+{0}' to add it",
                   refusal.subject);
}

std::string advice_on_existing_key(const ParserRefusal& refusal) {
  return refusal.value_of("+" + refusal.subject) == nullptr
             ? ""
             : fmt::format(
                   "Hydra's config has '{0}' already, so rename the parameter '+{0}' to '{0}'",
                   refusal.subject);
}

std::string advice_on_unknown_config(const ParserRefusal& refusal) {
  const Value* value = refusal.value_of(refusal.subject);
  return value == nullptr
             ? ""
             : fmt::format("Hydra's group '{}' has no config {}, so change that parameter's values",
                           refusal.subject, in_quotes(to_string(*value)));
}

std::string advice_on_papermill(const ParserRefusal& /*refusal*/) {
  return "a notebook needs `pip install papermill ipykernel` in the trials' environment";
}

std::string advice_on_kernel(const ParserRefusal& refusal) {
  return fmt::format(
      "the notebook asks for a kernel that is not here, so run `python -m ipykernel install "
      "--user --name {}` in the trials' environment",
      refusal.subject);
}

struct KnownRefusal {
  /// It has one group.
  const char* pattern;
  std::string (*advise)(const ParserRefusal&);
};

constexpr auto known_refusals = std::to_array<KnownRefusal>({
    // argparse, and those that are built on it.
    {"error: [uU]nrecognized arguments: (.*)", advice_on_unknown_words},
    {R"(error: ambiguous option: --([^\s=]+))", advice_on_named_option},
    {R"(error: argument (\S+): )", advice_on_value},
    {R"(error: the following arguments are required: (?:-\w/)?--([\w.-]+))",
     advice_on_missing_option},
    {R"(not used by the HfArgumentParser: \[(.*)\])", advice_on_unknown_words},
    // jsonargparse, for LightningCLI.
    {R"(error: .*does not accept option '([^']+)')", advice_on_named_option},
    {R"re(error: Parser key "([^"]+)")re", advice_on_value},
    {R"re(error: (?:expected "|argument )(subcommand))re", advice_on_subcommand},
    // click and typer, then tyro, fire and absl.
    {R"(No such option:? '?--([\w.-]+))", advice_on_named_option},
    {"Invalid value for '(--[^']+)'", advice_on_value},
    {"Missing option '--([^']+)'", advice_on_missing_option},
    {R"(Unrecognized options: --([\w.-]+))", advice_on_named_option},
    {R"(Error parsing (--[\w.-]+))", advice_on_value},
    {R"(Could not consume arg: --([\w.-]+))", advice_on_named_option},
    {"Unknown command line flag '([^']+)'", advice_on_named_option},
    {R"(Flags parsing error: flag (--[\w.-]+))", advice_on_value},
    // Hydra.
    {"Could not override '([^']+)'", advice_on_unknown_key},
    {"An item is already at '([^']+)'", advice_on_existing_key},
    {R"(Multiple values for ([\w/]+)\. To override)", advice_on_existing_key},
    {R"((\S+) appears more than once in the final defaults)", advice_on_existing_key},
    {"Could not find '([^']+)/[^'/]+'", advice_on_unknown_config},
    {R"(Error merging override (\S+?)=)", advice_on_value},
    // papermill.
    {"(papermill): (?:it is not on PATH|(?:command )?not found)", advice_on_papermill},
    {R"(NoSuchKernel: No such kernel named (\S+))", advice_on_kernel},
});

}  // namespace

std::string advice_on_parser_error(const Path& log, const std::string& params) {
  constexpr std::size_t longest_usage = 32768;
  ParserRefusal refusal{visible_tail(log, longest_usage), decode_params(params)};
  for (const auto& [pattern, advise] : known_refusals) {
    if (RE2::PartialMatch(refusal.log, pattern, &refusal.subject)) {
      if (const std::string advice = advise(refusal); !advice.empty()) {
        return printable(advice);
      }
    }
  }
  return {};
}

}  // namespace sweepq
