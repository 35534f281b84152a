#include "cli/command_line.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/grammar.h"
#include "cli/verbs/completions.h"
#include "sdk/broker.h"

namespace sweepq {
namespace {

/// Null if none was named.
const CLI::App* chosen_verb(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  return chosen.empty() ? nullptr : chosen.front();
}

bool is_broker(const CLI::App& app) {
  return app.got_subcommand("broker");
}

std::string invoked_as(const CLI::App& app) {
  if (is_broker(app)) {
    return "sweepq run";  // Whose flags Python passes on.
  }
  const CLI::App* verb = chosen_verb(app);
  return verb == nullptr ? "sweepq" : "sweepq " + verb->get_name();
}

std::string see_help(const CLI::App& app) {
  return "see `" + invoked_as(app) + " --help`";
}

bool takes_command(const CLI::App& app) {
  const CLI::App* verb = chosen_verb(app);
  return verb != nullptr && verb->get_option_no_throw("--param") != nullptr;
}

/// Moves each `name=a,b` that follows the file to `--only`.
void take_filters(std::vector<std::string>& words, SpecFlags& spec) {
  const auto is_filter = [&spec](const std::string& word) {
    return spec.file && !word.starts_with('-') && word.find('=') != std::string::npos;
  };
  std::ranges::copy_if(words, std::back_inserter(spec.only), is_filter);
  std::erase_if(words, is_filter);
}

[[noreturn]] void refuse_flag(const CLI::App& app, const std::string& word) {
  const CLI::App* verb = chosen_verb(app);
  std::vector<std::string> known;
  for (const CLI::Option* option : (verb == nullptr ? app : *verb).get_options()) {
    known.push_back(option->get_name());
  }
  const auto match = nearest(word.substr(0, word.find('=')), known);
  throw Error(fmt::format("`{}` has no flag {}", invoked_as(app), word),
              match ? fmt::format("did you mean {}?", *match) : see_help(app));
}

[[noreturn]] void refuse_verb(const CLI::App& app, const std::string& word) {
  const auto is_in_help = [](const CLI::App* verb) { return !verb->get_group().empty(); };
  std::vector<std::string> known;
  for (const CLI::App* verb : app.get_subcommands(is_in_help)) {
    known.push_back(verb->get_name());
  }
  std::ranges::sort(known);
  throw Error(fmt::format("there is no verb '{}'", word), suggest(word, known));
}

[[noreturn]] void refuse_extra(const CLI::App& app, const std::string& word) {
  if (word.starts_with('-')) {
    refuse_flag(app, word);
  }
  if (chosen_verb(app) == nullptr) {
    refuse_verb(app, word);
  }
  throw Error(fmt::format("`{}` does not expect '{}'", invoked_as(app), word),
              takes_command(app) ? "put -- before the command" : see_help(app));
}

/// Throws `CLI::Success` for --help and --version.
void parse_arguments(Grammar& grammar, std::vector<std::string> arguments) {
  CLI::App& app = grammar.app();
  // What follows `--` is the user's command, and CLI11 must not read it.
  const auto dashes = std::ranges::find(arguments, "--");
  const bool has_command = dashes != arguments.end();
  grammar.spec_flags().command.assign(has_command ? dashes + 1 : dashes, arguments.end());
  arguments.erase(dashes, arguments.end());
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), see_help(app));
  }

  if (has_command && !takes_command(app)) {
    throw Error(fmt::format("`{}` takes no command after --", invoked_as(app)), "remove it");
  }
  std::vector<std::string> extras = app.remaining(/*recurse=*/true);
  take_filters(extras, grammar.spec_flags());
  if (!extras.empty()) {
    refuse_extra(app, extras.front());
  }
}

}  // namespace

ExitStatus run_command_line(std::vector<std::string> arguments) {
  const std::unique_ptr<Grammar> grammar = make_grammar();
  const CLI::App& app = grammar->app();
  if (!arguments.empty() && arguments.front() == "--complete") {
    print_completions(app, std::span(arguments).subspan(1));
    return ExitStatus::ok;
  }
  if (!arguments.empty() && arguments.front() == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }

  try {
    parse_arguments(*grammar, std::move(arguments));
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
    return ExitStatus::ok;
  } catch (const Error& error) {
    // Python raises the error, so it is not printed too.
    if (is_broker(app) && sdk::refuse_first_request(error.what())) {
      return ExitStatus::bad_input;
    }
    throw;
  }
  if (const CLI::App* verb = chosen_verb(app)) {
    return grammar->run(*verb);
  }
  fmt::print(stderr, "{}", app.help());
  return ExitStatus::bad_input;
}

}  // namespace sweepq
