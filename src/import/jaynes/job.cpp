#include <algorithm>
#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "import/jaynes/parts.h"
#include "import/shell_words.h"
#include "import/translation.h"

namespace sweepq::jaynes {
namespace {

/// Empty where the trial's own working folder will do.
std::optional<Node> work_dir_of(Section& runner, const Draft& draft) {
  std::optional<Node> folder;
  for (const char* key : {"workdir", "launch_directory", "work_directory", "work_dir"}) {
    if (std::optional<Node> text = runner.text(key, Use::script)) {
      folder = std::move(text);
    }
  }
  if (!folder || folder->text == draft.context.current_folder.native()) {
    return std::nullopt;
  }
  // An experiment's paths start at its own folder, which is somewhere in the project.
  const bool is_project = std::ranges::any_of(draft.project_variables, [&](const auto& variable) {
    return without_trailing_slash(unquote(folder->text)) == "${" + variable + "?}";
  });
  return is_project && !draft.context.runs_functions ? std::nullopt : folder;
}

bool is_mentioned(const std::string& name, const std::vector<Node>& scripts) {
  const RE2 word("\\b" + name + "\\b");
  return std::ranges::any_of(
      scripts, [&word](const Node& lines) { return RE2::PartialMatch(lines.text, word); });
}

/// A plain value goes into `env`, where a step can override it. Any other is left to the shell.
void add_variables(const Node& envs, Draft& draft) {
  static const RE2 assignment(R"((?s)([A-Za-z_]\w*)=(.*))");
  for (const std::string& word : split_words(envs.text, envs.where)) {
    std::string name;
    std::string value;
    if (!RE2::FullMatch(word, assignment, &name, &value)) {
      throw Error(envs.where, "'envs' holds " + in_quotes(word), "write only NAME=value");
    }
    const bool is_plain = value.find_first_of("$`~") == std::string::npos;
    if (name == "CUDA_VISIBLE_DEVICES" && is_plain) {
      use_devices(text_node(unquote(value), envs.where), draft);
    } else if (is_plain && !is_mentioned(name, draft.job_scripts)) {
      map_at(draft.target, "env", envs.where)
          .set(name, as_literal(text_node(unquote(value), envs.where)));
    } else {
      draft.job_scripts.push_back(text_node("export " + word, envs.where));
    }
  }
}

void add_entry_script(const Node& entry, Draft& draft) {
  static const RE2 usual(R"((?s)\s*(.*?)\s+-m\s+jaynes\.entry\s*)");
  static const RE2 detaching(R"(\b(screen|tmux|nohup|setsid)\b)");
  std::string python;
  if (!draft.context.runs_functions) {
    draft.remarks.warn(entry.where, "'entry_script' starts only functions, not a step's command",
                       "put what the command needs at its start");
  } else if (!RE2::FullMatch(entry.text, usual, &python) || RE2::PartialMatch(python, detaching)) {
    draft.refuse(entry.where, "sweepq cannot start a function with this 'entry_script'",
                 "write what starts Python in the foreground, and then `-m jaynes.entry`");
  } else {
    draft.job_scripts.push_back(
        text_node("export JAYNES_PYTHON=" + shell_quote(python), entry.where));
  }
}

void check_shell(const Node& shell, Draft& draft) {
  static const RE2 plain("(/usr)?(/bin/)?(ba|da)?sh");
  if (!RE2::FullMatch(shell.text, plain)) {
    draft.refuse(shell.where, "sweepq runs a job's lines in bash, not in " + in_quotes(shell.text),
                 "remove 'shell', and put a wrapper at the start of the command");
  }
}

}  // namespace

void use_devices(const Node& devices, Draft& draft) {
  if (draft.runner == "Slurm") {
    draft.remarks.warn(devices.where, "CUDA_VISIBLE_DEVICES is left to Slurm", "remove it");
    return;
  }
  std::vector<Node> listed;
  for (const std::string_view device : split(devices.text, ',')) {
    if (!device.empty() && device != "-1") {
      listed.push_back(text_node(std::string(trim(device)), devices.where));
    }
  }
  map_at(draft.target, "resources", devices.where)
      .set("gpus", Node::scalar(std::to_string(listed.size()), devices.where));
  if (!listed.empty()) {
    draft.target.set("gpus", Node::list(std::move(listed), devices.where));
  }
}

void add_job(Section& runner, Draft& draft) {
  const SourcePosition& where = runner.map().where;
  runner.add_script("setup", draft.host_use(), draft.host_scripts);
  std::vector<Node> preparation;
  if (!draft.has_container()) {
    preparation = std::exchange(draft.host_scripts, {});
  }
  runner.add_script("startup", Use::script, preparation);

  const std::optional<Node> folder = work_dir_of(runner, draft);
  if (!preparation.empty()) {
    if (!folder) {
      draft.job_scripts.push_back(text_node("jaynes_work_dir=$PWD", where));
    }
    draft.job_scripts.push_back(going_on_after_failures(preparation));
  }
  if (folder || !preparation.empty()) {
    draft.job_scripts.push_back(
        text_node("cd " + (folder ? folder->text : "\"$jaynes_work_dir\""), where));
  }
  if (const auto envs = runner.text("envs", Use::script)) {
    add_variables(*envs, draft);
  }
  if (const auto paths = runner.text("pypath", Use::script)) {
    draft.job_scripts.push_back(
        text_node("export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}" + paths->text, paths->where));
  }
  if (const auto entry = runner.text("entry_script", Use::script)) {
    add_entry_script(*entry, draft);
  }
  if (const auto shell = runner.text("shell")) {
    check_shell(*shell, draft);
  }
  runner.lack("post_script", "put it at the end of the command");
}

}  // namespace sweepq::jaynes
