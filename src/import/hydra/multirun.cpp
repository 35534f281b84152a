#include "import/hydra/multirun.h"

#include <algorithm>
#include <array>
#include <ranges>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "import/shell_words.h"
#include "spec/built_ins.h"
#include "spec/calls.h"
#include "spec/fields.h"
#include "spec/shell_commands.h"

namespace sweepq::hydra {
namespace {

/// One program of the command, read as Hydra would read it.
struct AppCall {
  /// As the program gets them.
  Words words;
  /// In a string command, the text of each.
  std::vector<std::string_view> written;
  /// These two are by the place of the word.
  std::map<std::size_t, Override> overrides;
  std::vector<std::size_t> multirun_flags;

  bool has_sweep() const {
    return std::ranges::any_of(overrides, [](const auto& one) { return one.second.is_sweep(); });
  }
};

/// Launchers take `-m` too, but before a module's name.
bool is_multirun_flag(const Words& words, std::size_t place) {
  static const RE2 module(R"([\w{][^=]*)");
  const bool precedes_module = place + 1 < words.size() && RE2::FullMatch(words[place + 1], module);
  return is_listed(words[place], "--multirun hydra.mode=MULTIRUN") ||
         (words[place] == "-m" && !precedes_module);
}

/// Words before the script, such as `env GPUS=0,1`, are not the app's.
std::size_t place_of_script(const Words& words) {
  std::optional<std::size_t> program;
  for (std::size_t place = 0; place < words.size(); ++place) {
    const std::string& word = words[place];
    if (word.starts_with('-') || word.find('=') != std::string::npos || word == "env") {
      continue;
    }
    if (word.ends_with(".py") || word.ends_with(".sh") || (place > 0 && words[place - 1] == "-m")) {
      return place;
    }
    program = program.value_or(place);
  }
  return program.value_or(words.size());
}

/// Views into the script, with their quotes.
std::vector<std::string_view> written_words_of(const Call& call, std::string_view script) {
  for (const auto& pipeline : pipelines_of(script).value_or(std::vector<ShellPipeline>{})) {
    for (const ShellCommand& command : pipeline.commands) {
      if (!command.words.empty() && command.words.back().end() == script.begin() + call.end) {
        return command.words;
      }
    }
  }
  return {};
}

AppCall read_call(const Call& call, const Command& command) {
  AppCall read;
  if (command.script && !call.is_nested) {
    read.written = written_words_of(call, command.script->text().source);
    std::ranges::transform(read.written, std::back_inserter(read.words), unquote);
  } else {
    std::ranges::transform(call.words, std::back_inserter(read.words), &Template::source);
  }
  for (std::size_t place = place_of_script(read.words) + 1; place < read.words.size(); ++place) {
    if (is_multirun_flag(read.words, place)) {
      read.multirun_flags.push_back(place);
    } else if (auto override = parse_override(read.words[place], {to_string(command.where())})) {
      read.overrides[place] = std::move(*override);
    }
  }
  return read;
}

/// Its config may ask for a multirun, with no sign of that in the command.
bool has_script_that_names_hydra(const Words& words, const Path& folder) {
  constexpr std::size_t most_read = 1 << 18;
  const std::size_t place = place_of_script(words);
  try {
    return place < words.size() && words[place].ends_with(".py") &&
           fs::is_regular_file(folder / words[place]) &&
           read_file(folder / words[place], most_read).find("hydra") != std::string::npos;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// Whether a shell would put a variable or a command's output into the word.
bool has_expansion(std::string_view written) {
  std::string exposed(written);
  RE2::GlobalReplace(&exposed, R"(\\.|'[^']*'|("[^"]*"))", R"(\1)");
  return exposed.find_first_of("$`") != std::string::npos;
}

class Multirun {
 public:
  Multirun(Node& document, const Command& command, AppCall call, App app)
      : document_(document), command_(command), call_(std::move(call)), app_(std::move(app)) {
    std::vector<Override> overrides;
    for (const auto& [place, override] : call_.overrides) {
      overrides.push_back(override);
    }
    config_ = compose(app_, overrides);
    for (const Node& param : config_.sweeper_params) {
      config_params_.push_back({param.key, to_string(value_of(param)), param.where});
    }
  }

  /// Whether Hydra would run several jobs. Throws if it would refuse the sweeps for lack of `-m`.
  bool has_several_jobs() const {
    const bool is_multirun =
        !call_.multirun_flags.empty() ||
        (config_.is_multirun && std::ranges::count(call_.words, "hydra.mode=RUN") == 0);
    for (const auto& [place, override] : call_.overrides) {
      if (override.is_sweep() && !is_multirun) {
        throw Error(override.where, "Hydra takes " + in_quotes(call_.words[place]) + " for a sweep",
                    fmt::format("add -m after the script to run a trial for each value, or for "
                                "one piece of text write {}",
                                shell_quote(override.key + "='" + override.value + "'")));
      }
    }
    return is_multirun &&
           (call_.has_sweep() || std::ranges::any_of(config_params_, &Override::is_sweep));
  }

  void expand(Remarks& remarks) {
    refuse_what_one_job_would_ignore(remarks);
    for (const Override& override : config_params_) {
      if (!is_set(override.key)) {
        add_parameter(override);
      }
    }
    refuse_job_numbers();
    for (const std::size_t place : call_.multirun_flags) {
      replacements_[place] = {};
    }
    for (const auto& [place, override] : call_.overrides) {
      take_override(place, override);
    }
    add_words_of_one_job();
    rewrite_command();
  }

 private:
  void refuse_what_one_job_would_ignore(Remarks& remarks) const {
    static const RE2 of_multirun(R"(hydra[./](sweep|sweeper|launcher)([./].*)?)");
    constexpr std::string_view instead =
        "sweepq has --target for where trials run, and --search and --trials for which";
    for (const auto& [place, override] : call_.overrides) {
      const bool is_hydras =
          override.group().starts_with("hydra.") || override.group().starts_with("hydra/");
      if (RE2::FullMatch(override.group(), of_multirun) && override.value != "basic") {
        throw Error(override.where,
                    in_quotes(override.key) + " has no effect when each job is a trial",
                    fmt::format("take it out; {}", instead));
      }
      if (is_hydras && override.is_sweep()) {
        throw Error(override.where, "Hydra's own " + in_quotes(override.key) + " cannot be swept",
                    "give it one value");
      }
    }
    if (config_.sweeper && setting(document_, "search") == nullptr) {
      throw Error(config_.sweeper->where,
                  "sweepq picks the points in place of the sweeper " +
                      in_quotes(config_.sweeper->text) + ", and does not read its settings",
                  "say how, as in --search tpe --trials 20 --minimize loss");
    }
    if (config_.launcher) {
      remarks.warn(config_.launcher->where,
                   "the launcher " + in_quotes(config_.launcher->text) + " is not used", instead);
    }
  }

  /// A single run would read it as null.
  void refuse_job_numbers() const {
    const auto refuse = [](const std::string& key, const std::string& value,
                           const SourcePosition& where) {
      if (value.find("${hydra:job.num}") != std::string::npos) {
        throw Error(where, in_quotes(key) + " uses ${hydra:job.num}, which a trial does not have",
                    fmt::format("sweep it, or set it in the command, as in {}={{trial}}", key));
      }
    };
    for (const auto& [place, override] : call_.overrides) {
      refuse(override.key, override.value, override.where);
    }
    for (const auto& [key, value] : config_.keys) {
      refuse(key, is_set(key) ? "" : value.text, value.where);
    }
  }

  /// By the command or by a parameter, with or without `+`.
  bool is_set(std::string key) const {
    key.erase(0, key.find_first_not_of('+'));
    return std::ranges::any_of(std::array{key, "+" + key, "++" + key}, [this](const auto& name) {
      return has_parameter(name) || is_given_after(0, name);
    });
  }

  bool has_parameter(const std::string& name) const {
    const Node* params = setting(document_, "params");
    return params != nullptr && params->find(name) != nullptr;
  }

  bool is_given_after(std::size_t place, const std::string& key) const {
    return std::any_of(call_.overrides.upper_bound(place), call_.overrides.end(),
                       [&key](const auto& one) { return one.second.key == key; });
  }

  bool has_our_placeholder(const Override& override) const {
    return std::ranges::any_of(
        parse_template(override.value, {}).placeholders, [this](const Placeholder& placeholder) {
          // `{size:3}` is one of Hydra's maps, unless we have something of that name.
          return placeholder.format.empty() || is_built_in(placeholder.name) ||
                 has_parameter(placeholder.name);
        });
  }

  /// As in Hydra, the last override of a key counts.
  void take_override(std::size_t place, const Override& override) {
    if (is_given_after(place, override.key)) {
      replacements_[place] = {};
      return;
    }
    const std::string_view written = call_.written.empty() ? "" : call_.written[place];
    if (!override.is_sweep()) {
      if (written.empty() && !has_our_placeholder(override)) {
        replacements_[place] = {escape_placeholders(call_.words[place])};
      }
      return;
    }
    if (has_our_placeholder(override) || has_expansion(written)) {
      throw Error(override.where,
                  "the values of " + in_quotes(call_.words[place]) + " are not known until it runs",
                  "write them out, with no placeholder or shell variable");
    }
    if (has_parameter(override.key)) {
      throw Error(override.where,
                  in_quotes(override.key) + " is swept here, and is a parameter too",
                  "keep one of the two");
    }
    add_parameter(override);
    replacements_[place] = {};
    last_sweep_ = place;
  }

  void add_parameter(const Override& override) {
    const auto list_group = [&] {
      std::vector<std::string> names = configs_in_group(app_, override.group());
      if (!app_.has_no_others || config_.has_search_path || names.empty()) {
        throw Error(
            override.where,
            "sweepq cannot find all the configs of the group " + in_quotes(override.group()),
            "check its name, or list them in place of the glob");
      }
      return names;
    };
    if (setting(document_, "params") == nullptr) {
      document_.set("params", Node::map(override.where));
    }
    members_of(*document_.find("params"), "{lr: [0.1, 0.01]}");
    document_.find("params")->set(override.key, to_parameter(override, list_group));
  }

  /// They go among the other overrides, since Hydra takes no flag between two of those.
  void add_words_of_one_job() {
    Words added;
    if (config_.is_multirun) {
      added.emplace_back("hydra.mode=RUN");
    }
    if (std::ranges::none_of(call_.words,
                             [](const std::string& word) { return word.starts_with("{args"); })) {
      added.emplace_back("{args:hydra}");
    }
    const std::size_t place = last_sweep_.value_or(
        call_.overrides.empty() ? call_.words.size() - 1 : call_.overrides.begin()->first);
    Words& words = replacements_.try_emplace(place, Words{text_at(place)}).first->second;
    words.insert(words.end(), added.begin(), added.end());
  }

  std::string text_at(std::size_t place) const {
    return call_.written.empty() ? call_.words[place] : std::string(call_.written[place]);
  }

  void rewrite_command() {
    Node& node = *document_.find("command");
    for (const auto& [place, words] : std::views::reverse(replacements_)) {
      if (command_.script) {
        // From the end of the word before, so that the spaces go too.
        const char* start = command_.script->text().source.data();
        const std::string_view before = call_.written[place - (words.empty() ? 1 : 0)];
        const char* from = words.empty() ? before.end() : before.begin();
        node.text.replace(static_cast<std::size_t>(from - start),
                          static_cast<std::size_t>(call_.written[place].end() - from),
                          join(words, " "));
        continue;
      }
      auto next = node.children.erase(node.children.begin() + static_cast<std::ptrdiff_t>(place));
      for (const std::string& word : words) {
        next = std::next(node.children.insert(next, Node::scalar(word, node.where)));
      }
    }
  }

  Node& document_;
  const Command& command_;
  AppCall call_;
  App app_;
  ComposedConfig config_;
  std::vector<Override> config_params_;
  /// The words that take the place of each word that changes.
  std::map<std::size_t, Words> replacements_;
  std::optional<std::size_t> last_sweep_;
};

/// `--multirun` is taken at its word if the script cannot be read. Other programs have a `-m` too.
std::optional<App> find_app(const AppCall& call, const Path& folder, const ScriptLookup& look_at,
                            Remarks& remarks) {
  if (call.multirun_flags.empty() && !call.has_sweep() &&
      !has_script_that_names_hydra(call.words, folder)) {
    return std::nullopt;
  }
  const ScriptFinding found = look_at(call.words, folder);
  if (found.app || found.has_other_parser || call.multirun_flags.empty()) {
    return found.app;
  }
  if (call.words[call.multirun_flags.front()] != "-m") {
    return App{};
  }
  if (call.has_sweep()) {
    remarks.warn(
        call.overrides.begin()->second.where,
        "this looks like a sweep for Hydra, but no Hydra app was found, so it is one trial",
        "if it is one, write --multirun in place of -m");
  }
  return std::nullopt;
}

}  // namespace

void expand_multirun(Definition& step, const Path& folder, const ScriptLookup& look_at,
                     Remarks& remarks) {
  const Node* node = setting(step.document, "command");
  if (node == nullptr || step.is_verbatim) {
    return;
  }
  const Command command = read_command(*node);
  const Node* workdir = setting(step.document, "workdir");
  Path current = folder / (workdir == nullptr ? "" : workdir->text);
  bool is_expanded = false;
  for (const Call& call : calls_of(command)) {
    if (is_listed(call.program(), "cd pushd") && call.words.size() > 1) {
      current /= call.words.back().source;
    }
    const AppCall read = call.is_users_program() ? read_call(call, command) : AppCall{};
    const std::optional<App> app = find_app(read, current, look_at, remarks);
    if (!app) {
      continue;
    }
    if (Multirun multirun(step.document, command, read, *app); multirun.has_several_jobs()) {
      if (call.is_nested || std::exchange(is_expanded, true)) {
        throw Error(command.where(),
                    "a sweep for Hydra becomes trials only if it is the command's only one, and "
                    "is not inside the text of another shell",
                    "give it a command or a step of its own");
      }
      multirun.expand(remarks);
    }
  }
}

}  // namespace sweepq::hydra
