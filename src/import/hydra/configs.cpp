#include "import/hydra/configs.h"

#include <algorithm>
#include <set>

#include "base/decode.h"
#include "base/text.h"
#include "spec/fields.h"
#include "spec/input_limits.h"
#include "spec/yaml.h"

namespace sweepq::hydra {
namespace {

/// Gathers the `hydra` sections of the configs that a run would compose.
class Composition {
 public:
  Composition(const App& app, const std::vector<Override>& overrides) : app_(app) {
    for (const Override& override : overrides) {
      if (!override.is_sweep() && !override.key.starts_with('~')) {
        choices_[override.group()] = override.value;
      }
    }
    add(app.config_name);
    for (const auto& [group, name] : choices_) {
      add(Path(group) / name);
    }
  }

  Node section;
  /// By group.
  std::map<std::string, Node> plugins;

 private:
  /// Empty if it is missing or broken, which Hydra will report.
  Node read(const Path& name) const {
    for (const Path& folder : app_.folders) {
      Path file = folder / name;
      file += name.extension() == ".yaml" ? "" : ".yaml";
      try {
        return parse_yaml(read_text_file(file, file, most_yaml_bytes), file,
                          YamlHabits::python_with_tags);
      } catch (const Error&) {
        continue;
      }
    }
    return {};
  }

  void add(const Path& name) {
    if (!seen_.insert(name.lexically_normal()).second) {
      return;
    }
    const Node config = read(name);
    for (const Node& entry : listed_under(config, "defaults")) {
      add_default(entry, name.parent_path());
    }
    if (const Node* own = name.parent_path() == "hydra" ? &config : setting(config, "hydra")) {
      lay_over(section, *own);
    }
  }

  /// `- base`, `- db: mysql` or `- override /hydra/sweeper: optuna`.
  void add_default(const Node& entry, const Path& parent) {
    const auto path_of = [&parent](const std::string& text) {
      const std::string name = text.substr(text.rfind(' ') + 1);
      return (parent / name.substr(0, name.find('@'))).relative_path();
    };
    if (entry.is_scalar()) {
      add(path_of(entry.text));
    }
    for (const Node& choice : entry.children) {
      const std::string group = path_of(choice.key);
      if (is_listed(group, "hydra/sweeper hydra/launcher")) {
        plugins[group] = choice;
      }
      const auto chosen = choices_.find(group);
      add(Path(group) / (chosen == choices_.end() ? choice.text : chosen->second));
    }
  }

  const App& app_;
  std::map<std::string, std::string> choices_;
  std::set<Path> seen_;
};

}  // namespace

MultirunSettings read_multirun_settings(const App& app, const std::vector<Override>& overrides) {
  const Composition composition(app, overrides);
  const auto plugin = [&composition](const std::string& group) {
    const auto found = composition.plugins.find(group);
    return found == composition.plugins.end() || found->second.text == "basic"
               ? std::nullopt
               : std::optional(found->second);
  };
  const Node* mode = setting(composition.section, "mode");
  MultirunSettings settings{
      .is_default = mode != nullptr && mode->text == "MULTIRUN",
      .sweeper = plugin("hydra/sweeper"),
      .launcher = plugin("hydra/launcher"),
      .has_search_path = setting(composition.section, "searchpath") != nullptr};
  const Node* sweeper = setting(composition.section, "sweeper");
  if (const Node* params = sweeper == nullptr ? nullptr : setting(*sweeper, "params")) {
    for (const Node& param : params->children) {
      settings.params.push_back({param.key, to_string(value_of(param)), param.where});
    }
  }
  return settings;
}

std::vector<std::string> configs_in_group(const App& app, const std::string& group) {
  std::set<std::string> names;
  if (const auto stored = app.stored.find(group); stored != app.stored.end()) {
    names.insert(stored->second.begin(), stored->second.end());
  }
  for (const Path& folder : app.folders) {
    for (const Path& file : match_glob(folder / group, "*.yaml")) {
      names.insert(file.stem());
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace sweepq::hydra
