#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/condition.h"
#include "spec/arguments.h"
#include "spec/command.h"
#include "spec/container_spec.h"
#include "spec/document.h"
#include "spec/environment.h"
#include "spec/mount_spec.h"
#include "spec/script_template.h"
#include "spec/template.h"

namespace sweepq {

class BaseConfig;

struct StageTemplate {
  Template from;
  Template to;
  bool cleanup = false;
};

struct ConditionTemplate {
  Condition::Kind kind = Condition::Kind::file;
  std::variant<Template, ShellTemplate> text;
};

/// Reads `{log: ...}`, `{file: ...}` or `{command: ...}` under that key, if it is there.
std::optional<ConditionTemplate> read_condition(const Node& step, std::string_view key);
const Template& wording_of(const ConditionTemplate& condition);

/// How to launch any trial of a step: an `Invocation` with its placeholders still open.
struct Recipe {
  Command command;
  /// With a `template`, whose lines below the heading are `command`.
  std::optional<ScriptTemplate> script;
  /// The command with `resume_args` in it.
  std::optional<Command> resuming_command;
  /// With the target's defaults.
  Environment environment;
  std::optional<ContainerSpec> container;
  /// The target's, the container's and then the step's.
  std::vector<MountSpec> mounts;
  /// Null without `config`.
  std::shared_ptr<const BaseConfig> config;
  std::optional<Template> workdir;
  std::optional<Template> checkpoint;
  std::vector<StageTemplate> stage;
  std::optional<ConditionTemplate> start_when;
  std::optional<ConditionTemplate> done_when;

  Arguments arguments;
  /// The parameters that every trial must have, each with a place that names it.
  std::map<std::string, SourcePosition, std::less<>> required;

  std::vector<const Template*> templates() const;

  /// `resume_args` name {checkpoint} and there is no pattern, so checkpoints are told by their
  /// names.
  bool finds_checkpoints() const {
    return !checkpoint && resuming_command && resuming_command->names("checkpoint") &&
           !command.names("checkpoint");
  }

  /// Whether some values could be refused, so that each trial is worth a dry run.
  bool is_choosy() const;
};

/// Leaves out the command, and `arguments` and `required`, which depend on the step's parameters.
Recipe read_recipe(const Node& step, const Node& target_defaults);

/// Sets both commands. `resume_args` may be null.
void set_command(Recipe& recipe, const Command& command, const Node* resume_args);

}  // namespace sweepq
