#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "import/hydra/overrides.h"

namespace sweepq::hydra {

/// Where an app's configs are, going by its script and its flags.
struct App {
  /// Absolute.
  std::vector<Path> folders;
  /// That of the primary config. Empty if there is none.
  std::string config_name;
  /// By group, the names of the configs that the script puts into Hydra's ConfigStore.
  std::map<std::string, std::vector<std::string>> stored;
  /// The top-level keys that those configs give.
  std::vector<std::string> stored_keys;
  /// False if it has configs that could not be found, as those of an installed package.
  bool has_no_others = false;
};

/// What a run of an app would compose, as far as that can be told without Hydra.
struct ComposedConfig {
  /// By dotted name, the values outside `hydra`. That of a map, a list or a group is empty.
  std::map<std::string, Node> keys;
  /// `hydra.mode` is MULTIRUN, so the command needs no `-m`.
  bool is_multirun = false;
  /// `hydra.sweeper.params`.
  std::vector<Node> sweeper_params;
  /// The choices for `hydra/sweeper` and `hydra/launcher`, if they are not the basic ones.
  std::optional<Node> sweeper;
  std::optional<Node> launcher;
  bool has_search_path = false;
};

/// Follows the defaults lists from the primary config, with the choices that `overrides` make.
ComposedConfig compose(const App& app, const std::vector<Override>& overrides);

/// In Hydra's order.
std::vector<std::string> configs_in_group(const App& app, const std::string& group);

}  // namespace sweepq::hydra
