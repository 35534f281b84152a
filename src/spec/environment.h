#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "spec/document.h"
#include "spec/shell_template.h"
#include "spec/template.h"

namespace sweepq {

/// The `env`, `setup`, `venv` and `conda` of a step or a target.
struct Environment {
  std::vector<std::pair<std::string, Template>> variables;
  std::vector<ShellTemplate> setup;
  std::optional<Template> venv;
  std::optional<Template> conda;

  bool needs_shell() const { return !setup.empty() || venv || conda; }
  std::vector<const Template*> templates() const;
};

/// Reads those four keys of a map.
Environment read_environment(const Node& map);

/// The target's `setup` runs first. In all else the step wins.
Environment with_defaults(Environment step, Environment target);

}  // namespace sweepq
