#include "code/trial_command.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/child.h"
#include "base/text.h"
#include "spec/base_config/base_config.h"
#include "spec/notebook.h"
#include "spec/parcel.h"
#include "spec/renderer.h"

namespace sweepq {
namespace {

/// A base config names classes and files. A notebook is code even if it is named like an output.
void read_what_gets_the_values(const Recipe& recipe, const Words& words, Mentions& mentions) {
  if (recipe.config) {
    read_config(recipe.config->text(), mentions);
  }
  const auto notebook = std::ranges::find_if(words, is_notebook_name);
  if (recipe.arguments.styles.contains("papermill") && notebook != words.end()) {
    mentions.scripts.insert(*notebook);
  }
}

void activate_environments(const Prelude& prelude, TrialCommand& command) {
  const auto put_first_in_path = [&variables = command.variables](const Path& folder) {
    variables.set("PATH", folder.native() + ':' + variables.get("PATH").value_or(""));
  };
  if (prelude.venv) {
    put_first_in_path(*prelude.venv / "bin");
  }
  for (const std::string& script : command.mentions.sourced) {
    if (script.ends_with("bin/activate")) {
      put_first_in_path(tidied(command.workdir / script).parent_path());
    }
  }
}

/// A trial's id covers a swept function itself, but not what it imports.
void read_parcel(const std::string& name, const Bindings& bindings, TrialCommand& command) {
  const Path start = bindings.frozen_folder.value_or(bindings.folder);
  const Path parcels = bindings.frozen_folder ? parcels_in_snapshot(start)
                                              : parcels_in_workspace(bindings.workspace);
  read_python(text_in(parcels / name / "uses.py"), command.mentions);
  const std::string folders = text_in(parcels / name / "import_folders");
  for (const std::string_view folder : split(folders, '\n')) {
    const Path copy = tidied(start / Path(folder).lexically_relative(bindings.folder));
    command.import_folders.insert(is_a_folder(copy) ? copy : Path(folder));
  }
}

void add_folders_of_python(TrialCommand& command, ProjectFiles& files) {
  const std::string python_path = command.variables.get("PYTHONPATH").value_or("");
  for (const std::string_view folder : split(python_path, ':')) {
    command.import_folders.insert(tidied(command.workdir / folder));
  }
  const Mentions& mentions = command.mentions;
  const auto named = std::ranges::find_if(mentions.scripts, is_python);
  const std::optional<Path> python =
      named != mentions.scripts.end()
          ? command.workdir / *named
          : find_program({.argv = {mentions.programs.contains("python3") ? "python3" : "python"},
                          .variables = command.variables});
  for (const Path& folder : files.editable_installs(python.value_or("/"))) {
    command.import_folders.insert(folder);
  }
}

}  // namespace

TrialCommand read_trial_command(const Step& step, const Params& params, const Bindings& bindings,
                                const Variables& submitters, ProjectFiles& files) {
  const Recipe& recipe = step.recipe;
  const Renderer renderer(step, params, bindings);
  const Path start = bindings.frozen_folder.value_or(bindings.folder);
  TrialCommand command{.variables = submitters,
                       .workdir = recipe.workdir ? renderer.path(*recipe.workdir, start) : start};
  for (const auto& [name, value] : recipe.environment.variables) {
    command.variables.set(name, renderer.text(value));
    command.set_by_spec.insert(name);
  }
  const Prelude prelude = renderer.prelude(recipe.environment);
  for (const std::string& lines : prelude.setup) {
    read_shell(lines, command.variables, command.mentions);
  }
  const Words words = renderer.command(recipe.command);
  read_words(words, command.variables, command.mentions);
  read_what_gets_the_values(recipe, words, command.mentions);
  activate_environments(prelude, command);
  if (const std::optional<std::string> parcel = parcel_of(step)) {
    read_parcel(*parcel, bindings, command);
  }
  command.working_folders.insert(command.workdir);
  for (const MountSpec& mount : recipe.mounts) {
    if (mount.kind == MountSpec::Kind::code) {
      command.working_folders.insert(renderer.path(mount.source, start));
    }
  }
  add_folders_of_python(command, files);
  return command;
}

std::set<std::string> find_params_in_paths(const Recipe& recipe) {
  static const RE2 word_pattern(R"(([^\s;&|()<]+))");
  static const RE2 leads_to_code(R"(-m|cd|make|source|\.|(ba)?sh|python[\d.]*|--config-\w+)");
  std::string text = recipe.workdir ? "cd " + recipe.workdir->source : "";
  for (const Template* part : recipe.command.templates()) {
    text += ' ' + part->source;
  }
  std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
  std::set<std::string> names;
  std::string before = "sh";
  std::string word;
  for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, word_pattern, &word);
       before = word) {
    if ((is_script_name(word) || is_config_name(word) || RE2::FullMatch(before, leads_to_code)) &&
        !before.ends_with('>')) {
      for (const Placeholder& placeholder : parse_template(word, {}).placeholders) {
        names.insert(placeholder.name);
      }
    }
  }
  return names;
}

}  // namespace sweepq
