#include "import/hydra/configs.h"

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/decode.h"
#include "base/text.h"
#include "spec/fields.h"
#include "spec/input_limits.h"
#include "spec/yaml.h"

namespace sweepq::hydra {
namespace {

/// Where `part`, such as `db/engine` or `_global_.model`, leads from a package such as `server.`.
std::string package_within(std::string package, std::string part) {
  std::ranges::replace(part, '/', '.');
  for (const std::string_view name : split(part, '.')) {
    if (name == "_global_") {
      package.clear();
    } else if (!name.empty() && name != "_here_") {
      package.append(name).append(".");
    }
  }
  return package;
}

/// Gathers the configs that a run would compose.
class Composition {
 public:
  Composition(const App& app, const std::vector<Override>& overrides) : app_(app) {
    for (const Override& override : overrides) {
      if (!override.is_sweep() && !override.key.starts_with('~')) {
        choices_[override.group()] = override.value;
      }
    }
    add(app.config_name, "");
    for (const auto& [group, name] : choices_) {
      add(Path(group) / name, package_within("", group));
    }
    for (const std::string& key : app.stored_keys) {
      keys.try_emplace(key);
    }
  }

  /// All that they have under `hydra`.
  Node section;
  std::map<std::string, Node> keys;
  /// By group.
  std::map<std::string, Node> plugins;

 private:
  struct ConfigFile {
    Node content;
    /// From its `# @package` line.
    std::string package;
  };

  /// Empty if it is missing or broken, which Hydra will report.
  ConfigFile read(const Path& name) const {
    static const RE2 header(R"((?m)^#\s*@package\s+(\S+))");
    for (const Path& folder : app_.folders) {
      Path file = folder / name;
      file += name.extension() == ".yaml" ? "" : ".yaml";
      try {
        const std::string text = read_text_file(file, file, most_yaml_bytes);
        ConfigFile config{parse_yaml(text, file, YamlHabits::python_with_tags)};
        RE2::PartialMatch(text, header, &config.package);
        return config;
      } catch (const Error&) {
        continue;
      }
    }
    return {};
  }

  /// With `is_placed`, the defaults list has named the package, and the file has no say.
  void add(const Path& name, std::string package, bool is_placed = false) {
    if (!seen_.insert(name.lexically_normal()).second) {
      return;
    }
    const auto [config, own_package] = read(name);
    if (!is_placed && !own_package.empty() && own_package != "_group_") {
      package = package_within("", own_package);
    }
    for (const Node& entry : listed_under(config, "defaults")) {
      add_default(entry, name.parent_path(), package);
    }
    if (const Node* own = name.parent_path() == "hydra" ? &config : setting(config, "hydra")) {
      lay_over(section, *own);
    }
    add_keys(config, package);
  }

  /// `- base`, `- db@backup: mysql` or `- override /hydra/sweeper: optuna`.
  void add_default(const Node& entry, const Path& parent, const std::string& package) {
    const auto add_one = [&](const std::string& text, const Node* choice) {
      const std::string target = text.substr(text.rfind(' ') + 1);
      const std::size_t at = target.find('@');
      const Path name = target.substr(0, at);
      const Path group = choice == nullptr ? name.parent_path() : name;
      const bool is_placed = at != std::string::npos;
      Path file = (parent / name).relative_path();
      if (choice != nullptr) {
        keys.try_emplace(file);
        if (is_listed(file.native(), "hydra/sweeper hydra/launcher")) {
          plugins[file] = *choice;
        }
        file /= choices_.contains(file) ? choices_.at(file) : choice->text;
      }
      add(file, package_within(package, is_placed ? target.substr(at + 1) : group.native()),
          is_placed);
    };
    if (entry.is_scalar()) {
      add_one(entry.text, nullptr);
    }
    for (const Node& choice : entry.children) {
      add_one(choice.key, &choice);
    }
  }

  void add_keys(const Node& map, const std::string& package) {
    for (const Node& member : map.is_map() ? std::span(map.children) : std::span<const Node>()) {
      const std::string name = package + member.key;
      if (!is_listed(name, "hydra defaults") && !name.starts_with("hydra.")) {
        keys[name] = member.is_scalar() ? member : Node();
        add_keys(member, name + ".");
      }
    }
  }

  const App& app_;
  std::map<std::string, std::string> choices_;
  std::set<Path> seen_;
};

}  // namespace

ComposedConfig compose(const App& app, const std::vector<Override>& overrides) {
  const Composition composition(app, overrides);
  const auto plugin = [&composition](const std::string& group) {
    const auto found = composition.plugins.find(group);
    return found == composition.plugins.end() || found->second.text == "basic"
               ? std::nullopt
               : std::optional(found->second);
  };
  const Node* mode = setting(composition.section, "mode");
  ComposedConfig config{.keys = composition.keys,
                        .is_multirun = mode != nullptr && mode->text == "MULTIRUN",
                        .sweeper = plugin("hydra/sweeper"),
                        .launcher = plugin("hydra/launcher"),
                        .has_search_path = setting(composition.section, "searchpath") != nullptr};
  const Node* sweeper = setting(composition.section, "sweeper");
  if (const Node* params = sweeper == nullptr ? nullptr : setting(*sweeper, "params")) {
    config.sweeper_params = params->children;
  }
  return config;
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
