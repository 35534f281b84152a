#include "submit/script/script_asker.h"

#include <algorithm>
#include <functional>
#include <set>

#include <re2/re2.h>

#include "base/text.h"
#include "code/mentions.h"
#include "spec/trial_scope.h"
#include "submit/script/hydra_lookup.h"

namespace sweepq {
namespace {

bool is_word_for_args(const Template& word) {
  return word.is_lone_placeholder() && word.placeholders.front().name == "args";
}

}  // namespace

std::optional<std::string> style_of_args(const Call& call) {
  const auto word = std::ranges::find_if(call.words, is_word_for_args);
  return word == call.words.end() ? std::nullopt : std::optional(word->placeholders.front().format);
}

std::string words_that_pass(const std::string& name, bool is_hydra) {
  return (is_hydra ? name + "={" : "--" + name + " {") + name + "}";
}

ScriptAsker::ScriptAsker(const StepSubmission& submission)
    : submission_(submission), survey_(survey_values(submission)) {
  std::vector<Template> changes;
  for (const Call& call : calls_of(step().recipe.command)) {
    calls_.push_back({call, changes});
    if (is_listed(call.program(), "cd pushd") && call.words.size() > 1) {
      changes.push_back(call.words.back());
    }
  }
}

Words ScriptAsker::names() const {
  Words all = step().space.names;
  if (step().seeds) {
    all.emplace_back("seed");
  }
  return all;
}

bool ScriptAsker::is_in_args(const std::string& name) const {
  const Arguments& arguments = step().recipe.arguments;
  return !arguments.styles.empty() && !arguments.left_out.contains(name);
}

std::string ScriptAsker::filled(const Template& text, const PlannedTrial& trial) const {
  Bindings bindings = bindings_of({.context = submission_.context(), .attempt = {trial.id, 1}});
  bindings.stand_in = "1";
  const TrialScope scope(step(), trial.params, bindings);
  return fill(text, std::cref(scope));
}

Path ScriptAsker::folder_of(const PlacedCall& placed, const PlannedTrial& trial) const {
  Path folder = submission_.preview(trial).workdir;
  for (const Template& change : placed.changes_of_folder) {
    folder /= filled(change, trial);
  }
  return folder;
}

std::vector<ParserAnswer> ScriptAsker::ask(ParserQuestion question,
                                           const PlacedCall& placed) const {
  std::vector<ParserAnswer> answers;
  std::set<Words> asked;
  for (const PlannedTrial& trial : survey_.trials) {
    question.words = words_of(placed, trial);
    Words files;
    std::ranges::copy_if(question.words, std::back_inserter(files), [&](const std::string& word) {
      return word.ends_with(".py") ||
             (!question.booleans.empty() && is_config_name(word) &&
              path_exists(folder_of(placed, trial) / word.substr(word.find('=') + 1)));
    });
    if (asked.insert(files).second) {
      answers.push_back(ask_once(question, placed, trial));
    }
  }
  return answers;
}

bool ScriptAsker::may_run_wrapper_or_hydra(const PlacedCall& placed) const {
  constexpr std::size_t most_read = 1 << 18;
  static const RE2 sign(R"(hydra|\$\{?[@*])", RE2::Latin1);
  const PlannedTrial& trial = survey_.trials.front();
  const Path folder = folder_of(placed, trial);
  return std::ranges::any_of(words_of(placed, trial), [&folder](const std::string& word) {
    std::error_code unreadable;
    const bool may_be_script =
        is_script_name(word) || (word.starts_with('.') && !Path(word).has_extension());
    try {
      return word == "-m" || RE2::PartialMatch(word, sign) ||
             (may_be_script && fs::is_regular_file(folder / word, unreadable) &&
              RE2::PartialMatch(read_file(folder / word, most_read), sign));
    } catch (const SystemError&) {
      return false;
    }
  });
}

Words ScriptAsker::words_of(const PlacedCall& placed, const PlannedTrial& trial) const {
  Words words;
  for (const Template& word : placed.call.words) {
    if (!is_word_for_args(word)) {
      words.push_back(filled(word, trial));
      continue;
    }
    for (const auto& [name, value] : trial.params) {
      if (is_in_args(name) && is_config_name(value.text)) {
        words.push_back("--" + name + "=" + value.text);
      }
    }
    words.emplace_back("{args}");
  }
  return words;
}

ParserAnswer ScriptAsker::ask_once(const ParserQuestion& question, const PlacedCall& placed,
                                   const PlannedTrial& trial) const {
  const Invocation invocation = submission_.preview(trial);
  Variables variables = submission_.context()->variables;
  for (const auto& [name, value] : invocation.env) {
    variables.set(name, value);
  }
  // Any Python will do, but the trial's own knows its syntax and where its packages are.
  Words pythons;
  if (invocation.prelude.venv) {
    pythons.push_back(*invocation.prelude.venv / "bin/python");
  }
  if (placed.call.program().starts_with("python")) {
    pythons.emplace_back(placed.call.argv().front());
  }
  pythons.emplace_back("python3");
  ParserAnswer answer = ask_parser(question, pythons, folder_of(placed, trial), variables);
  if (answer.parser == ParserAnswer::Parser::hydra) {
    add_what_hydras_config_shows(answer, question);
  }
  return answer;
}

}  // namespace sweepq
