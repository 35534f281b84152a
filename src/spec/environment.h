#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "spec/document.h"
#include "spec/shell_template.h"
#include "spec/template.h"

namespace sweepq {

/// What an environment is to be built from.
struct PackageTemplates {
  std::vector<Template> pip;
  std::vector<Template> conda;
  std::optional<Template> python_version;
};

/// The `env`, `setup`, `venv` and `conda` of a step or a target, and a step's packages and
/// `stand_ins`.
struct Environment {
  std::vector<std::pair<std::string, Template>> variables;
  std::vector<ShellTemplate> setup;
  std::optional<Template> venv;
  std::optional<Template> conda;
  std::optional<PackageTemplates> packages;
  /// The modules that we put in place of other tools'.
  std::vector<std::string> stand_ins;

  std::vector<const Template*> templates() const;
};

/// Throws unless the user may set a variable of that name.
void check_variable_name(const std::string& name, const SourcePosition& where);

/// Reads those keys of a map.
Environment read_environment(const Node& map);

/// The target's `setup` runs first. In all else the step wins.
Environment with_defaults(Environment step, Environment target);

}  // namespace sweepq
