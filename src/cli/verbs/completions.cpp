#include "cli/verbs/completions.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>
#include <re2/re2.h>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/print/terminal.h"
#include "client/client.h"
#include "client/fetch.h"
#include "import/target_file.h"
#include "policy/policy.h"
#include "results/wording.h"
#include "submit/project.h"
#include "targets/config_files.h"

namespace sweepq {
namespace {

// Bash breaks words at `=` and `:`, so the line is split again, and only the last piece replaced.
constexpr std::string_view bash_script = R"sh(_sweepq() {
  local words line start
  # shellcheck disable=SC2162 # Backslashes are to be taken off.
  read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  words[-1]=${words[-1]%.}
  start=${words[-1]%"${words[-1]##*[=:]}"}
  COMPREPLY=()
  while IFS=$'\t' read -r line _; do
    printf -v line %q "${line#"$start"}"
    COMPREPLY+=("$line")
  done < <("${1/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _sweepq sweepq
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef sweepq
_sweepq() {
  local line
  local -a described
  for line in ${(f)"$(${(Q)words[1]/#\~/$HOME} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"}; do
    described+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}:${line#*$'\t'}")
  done
  if (($#described)); then _describe sweepq described; else _files; fi
}
if [[ $funcstack[1] == _sweepq ]]; then _sweepq "$@"; else compdef _sweepq sweepq; fi
)sh";

constexpr std::string_view fish_script = R"sh(function __sweepq_ask
    set -l words (commandline -opc)
    set -l last (commandline -ct | string unescape)
    set -g __sweepq_candidates ($words[1] --complete $words[2..] "$last" 2>/dev/null)
    set -q __sweepq_candidates[1]
end
complete -c sweepq -f -n __sweepq_ask -a '$__sweepq_candidates'
)sh";

struct Candidate {
  std::string word;
  std::string description;
};
using Candidates = std::vector<Candidate>;

/// What has been typed before the word that is to be completed.
struct TypedSoFar {
  const CLI::App* verb = nullptr;
  /// The flag that still lacks its value.
  const CLI::Option* flag = nullptr;
  std::size_t operands = 0;
  CommonOptions common;
};

const CLI::App* find_verb(const CLI::App& app, const std::string& name) {
  const auto verbs =
      app.get_subcommands([&name](const CLI::App* verb) { return verb->get_name() == name; });
  return verbs.empty() ? nullptr : verbs.front();
}

TypedSoFar read_typed(const CLI::App& app, std::span<const std::string> words) {
  TypedSoFar typed;
  const auto give_value = [&typed](const std::string& value) {
    if (typed.flag->get_name() == "--workspace") {
      typed.common.workspace = value;
    }
    typed.flag = nullptr;
  };
  for (const std::string& word : words) {
    if (typed.flag != nullptr) {
      give_value(word);
    } else if (word.starts_with('-')) {
      const std::size_t equals = word.find('=');
      const CLI::Option* flag =
          (typed.verb == nullptr ? app : *typed.verb).get_option_no_throw(word.substr(0, equals));
      typed.flag = flag != nullptr && flag->get_items_expected_min() > 0 ? flag : nullptr;
      if (typed.flag != nullptr && equals != std::string::npos) {
        give_value(word.substr(equals + 1));
      }
    } else if (typed.verb == nullptr) {
      typed.verb = find_verb(app, word);
    } else {
      ++typed.operands;
    }
  }
  return typed;
}

Candidates flag_candidates(const CLI::App& app) {
  Candidates flags;
  for (const CLI::Option* option :
       app.get_options([](const CLI::Option* one) { return !one->get_group().empty(); })) {
    for (const std::string& name : option->get_lnames()) {
      flags.push_back({"--" + name, option->get_description()});
    }
  }
  return flags;
}

Candidates verb_candidates(const CLI::App& app) {
  Candidates verbs;
  for (const CLI::App* verb :
       app.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); })) {
    verbs.push_back({verb->get_name(), verb->get_description()});
  }
  return verbs;
}

Candidates target_candidates(const Project& project) {
  Candidates targets;
  for (const std::string& name : target_names(load_config(project.config_files))) {
    targets.push_back({name, "a target"});
  }
  for (const std::string& name : nearest_foreign_targets(fs::current_path())) {
    targets.push_back({name, std::string(foreign_target_noun)});
  }
  return targets;
}

Candidates policy_candidates() {
  Candidates policies;
  for (const std::string& name : policy::policy_names()) {
    policies.push_back({name, "a policy"});
  }
  return policies;
}

void add_failed_trials(Candidates& names, Reader& reader, const ExperimentView& experiment) {
  // Reading more would make Tab slow.
  constexpr std::int64_t most_trials_read = 20'000;
  if (experiment.counts[TrialState::failed] == 0 || experiment.counts.total() > most_trials_read) {
    return;
  }
  for (const ResultSet& set : fetch_results(reader, {experiment.name})) {
    for (const TrialResult& result : set.results) {
      if (result.row.state == TrialState::failed) {
        names.push_back({short_name(result.row.trial),
                         "failed: " + describe_params(encode_params(result.params))});
      }
    }
  }
}

/// Which names an operand takes.
struct WorkWanted {
  bool experiments = false;
  bool running = false;
  bool failed = false;
};

Candidates work_candidates(const Project& project, WorkWanted wanted) {
  Reader reader(project.workspace);
  const StatusReply status = reader.ask(StatusRequest{});
  Candidates names;
  for (const ExperimentView& experiment : status.experiments) {
    if (wanted.experiments) {
      names.push_back({experiment.name, describe_counts(experiment.counts)});
    }
    if (wanted.failed) {
      add_failed_trials(names, reader, experiment);
    }
  }
  if (wanted.running) {
    for (const LiveView& live : status.running) {
      names.push_back({short_name(live.attempt.trial), describe_params(live.params)});
    }
  }
  return names;
}

Candidates value_candidates(const CLI::Option& option, const TypedSoFar& typed) {
  const std::string name = option.get_name();
  const std::string verb = typed.verb == nullptr ? "" : typed.verb->get_name();
  if (name == "--target" || name == "target" || name == "--compare-target") {
    return target_candidates(find_project(typed.common.workspace));
  }
  if (name == "--policy" || name == "--compare-policy") {
    return policy_candidates();
  }
  if (name == "experiment" ||
      (option.get_positional() && (verb == "report" || verb == "forecast"))) {
    return work_candidates(find_project(typed.common.workspace), {.experiments = true});
  }
  if (name == "trial" || name == "name") {
    return work_candidates(
        find_project(typed.common.workspace),
        {.experiments = name == "name", .running = verb != "retry", .failed = verb != "stop"});
  }
  // Where the choices are few, the help lists them.
  static const RE2 list(R"(^(?:\w+, )+\w+ or \w+(?: \(|$))");
  static const RE2 item(R"((\w+)(?:, | or )?)");
  Candidates choices;
  re2::StringPiece rest(option.get_description());
  if (RE2::PartialMatch(rest, list)) {
    for (std::string choice; RE2::Consume(&rest, item, &choice);) {
      choices.push_back({choice});
    }
  }
  return choices;
}

Candidates candidates_for(const CLI::App& app, std::span<const std::string> before,
                          const std::string& last) {
  const TypedSoFar typed = read_typed(app, before);
  if (typed.flag != nullptr) {
    return value_candidates(*typed.flag, typed);
  }
  const CLI::App& current = typed.verb == nullptr ? app : *typed.verb;
  if (const std::size_t equals = last.find('=');
      last.starts_with("--") && equals != std::string::npos) {
    const CLI::Option* flag = current.get_option_no_throw(last.substr(0, equals));
    Candidates values = flag == nullptr ? Candidates{} : value_candidates(*flag, typed);
    for (Candidate& value : values) {
      value.word.insert(0, last, 0, equals + 1);
    }
    return values;
  }
  if (last.starts_with('-')) {
    return flag_candidates(current);
  }
  if (typed.verb == nullptr) {
    return verb_candidates(app);
  }
  const auto operands =
      current.get_options([](const CLI::Option* one) { return one->get_positional(); });
  return operands.empty()
             ? Candidates{}
             : value_candidates(*operands[std::min(typed.operands, operands.size() - 1)], typed);
}

}  // namespace

ExitStatus completions_verb(const CommonOptions& common, const std::string& shell) {
  if (common.json) {
    throw Error("`completions` prints a script, not JSON", "remove --json");
  }
  const std::map<std::string, std::string_view> scripts{
      {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
  if (!scripts.contains(shell)) {
    throw Error("there are no completions for " + in_quotes(shell), "name bash, zsh or fish");
  }
  print(scripts.at(shell));
  return ExitStatus::ok;
}

void print_completions(const CLI::App& app, std::span<const std::string> words) {
  if (words.empty()) {
    return;
  }
  const auto before = words.first(words.size() - 1);
  if (std::ranges::count(before, "--") > 0) {
    return;  // The rest is the user's own command.
  }
  for (const auto& [word, description] : candidates_for(app, before, words.back())) {
    if (word.starts_with(words.back()) && printable(word) == word &&
        word.find_first_of("\t\n") == std::string::npos) {
      print_line(word + '\t' + printable(description));
    }
  }
}

}  // namespace sweepq
