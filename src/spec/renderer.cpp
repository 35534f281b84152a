#include "spec/renderer.h"

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "base/workspace.h"
#include "spec/messages.h"
#include "spec/patterns.h"

namespace sweepq {

Reach reach_of(std::string_view path) {
  Reach reach;
  for (const std::string_view part : split(path, '/')) {
    if (part == "..") {
      ++reach.up;
    } else if (!part.empty() && part != ".") {
      ++reach.down;
    }
  }
  return reach;
}

Words Renderer::words(const std::vector<Template>& items) const {
  Words all;
  for (const Template& item : items) {
    std::ranges::move(fill_words(item, resolver()), std::back_inserter(all));
  }
  return all;
}

Path Renderer::path(const Template& path, const Path& start) const {
  const Path normal = (start / with_home(path)).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

StagedInput Renderer::staged_input(const StageTemplate& input) const {
  refuse_steering(input.to);
  return {path(input.from, bindings_.folder), path(input.to, bindings_.folder), input.cleanup};
}

std::optional<Condition> Renderer::condition(
    const std::optional<ConditionTemplate>& condition) const {
  if (!condition) {
    return std::nullopt;
  }
  if (const auto* lines = std::get_if<ShellTemplate>(&condition->text)) {
    return Condition{condition->kind, script(*lines)};
  }
  const auto& test = std::get<Template>(condition->text);
  if (condition->kind == Condition::Kind::file) {
    return Condition{condition->kind, with_home(test)};
  }
  return Condition{condition->kind, pattern(test, regex_quote)};
}

Prelude Renderer::prelude(const Environment& environment) const {
  Prelude prelude;
  for (const ShellTemplate& lines : environment.setup) {
    prelude.setup.push_back(script(lines));
  }
  if (environment.venv) {
    prelude.venv = path(*environment.venv, bindings_.folder);
  }
  if (environment.conda) {
    prelude.conda = text(*environment.conda);
    if (prelude.conda->find('/') != std::string::npos) {
      prelude.conda = path(*environment.conda, bindings_.folder);
    }
  }
  if (environment.packages) {
    prelude.packages = packages(*environment.packages);
  }
  for (const std::string& name : environment.stand_ins) {
    prelude.python_folders.push_back(Workspace(bindings_.workspace).stand_ins() / name);
  }
  return prelude;
}

std::string Renderer::pattern(const Template& text, std::string (*quote)(std::string_view)) const {
  return fill(text, [&](const Placeholder& placeholder, const SourcePosition& where) {
    Words words = scope_(placeholder, where);
    if (!placeholder.is_raw()) {
      std::ranges::transform(words, words.begin(), quote);
    }
    return words;
  });
}

std::string Renderer::glob(const Template& text, const Path& start) const {
  std::string filled = pattern(text, glob_quote);
  if (text.source.starts_with("~/")) {
    return filled.replace(0, 1, glob_quote(with_home(parse_template("~", text.where))));
  }
  return Path(glob_quote(start.native())) / filled;
}

Packages Renderer::packages(const PackageTemplates& wanted) const {
  return {.pip = words(wanted.pip),
          .conda = words(wanted.conda),
          .python_version = wanted.python_version ? text(*wanted.python_version) : "",
          .start = bindings_.folder,
          .workspace = bindings_.workspace};
}

std::string Renderer::with_home(const Template& path) const {
  std::string filled = text(path);
  if (path.source != "~" && !path.source.starts_with("~/")) {
    return filled;
  }
  const char* ours = std::getenv("HOME");
  if (!bindings_.home && ours == nullptr) {
    throw Error(path.where, "HOME is not set, so ~ means nothing", "write the whole path");
  }
  return filled.replace(0, 1, bindings_.home ? bindings_.home->c_str() : ours);
}

void Renderer::refuse_steering(const Template& path) const {
  const std::string actual = text(path);
  const Reach reach = reach_of(actual);
  const Reach usual =
      reach_of(fill(path, [this](const Placeholder& placeholder, const SourcePosition& where) {
        return scope_.is_param(placeholder) ? Words{"name"} : scope_(placeholder, where);
      }));
  if (reach.up > usual.up || reach.down < usual.down) {
    throw Error(path.where, "a value steers this path upward, to " + in_quotes(actual),
                "give values that are plain names, or use {trial} in their place");
  }
}

}  // namespace sweepq
