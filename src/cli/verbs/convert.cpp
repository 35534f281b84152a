#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/print/terminal.h"
#include "cli/verbs.h"
#include "import/format.h"
#include "import/target_file.h"
#include "import/translation.h"
#include "spec/flags.h"
#include "spec/secrets.h"
#include "spec/set_flag.h"
#include "spec/yaml.h"
#include "spec/yaml_writer.h"
#include "submit/submit.h"
#include "targets/config_files.h"
#include "targets/kind.h"

namespace sweepq {
namespace {

const FileFormat& convertible_format(const CommonOptions& common, const RunOptions& options) {
  if (!options.spec.file) {
    throw Error("there is nothing to convert", "name " + convertible_formats(&FileFormat::noun));
  }
  const Path& file = *options.spec.file;
  require_file(fs::absolute(file), file, {});
  const auto refuse = [](bool is_given, const std::string& flag) {
    if (is_given) {
      throw Error("`convert` cannot write " + flag + " into a file", "give it to `run` or `plan`");
    }
  };
  refuse(common.json, "--json");
  refuse(!options.spec.only.empty(), "--only");
  refuse(options.spec.rows.has_value(), "--rows");
  refuse(std::ranges::any_of(options.spec.settings, is_target_setting), "--set target.KEY");
  refuse(options.force, "--force");
  refuse(options.on_change.has_value(), "--on-change");
  refuse(options.detach, "--detach");
  refuse(common.take_over, "--takeover");
  const FileFormat* format = format_of(options.spec, options.foreign, fs::current_path());
  if (format == nullptr) {
    read_yaml_file(fs::absolute(file), file);  // It may just be too broken to be recognised.
    throw Error(
        {file}, "this already looks like a file of sweepq's",
        "if it is not, say which it is with --from " + convertible_formats(&FileFormat::name));
  }
  if (!format->why_not_convertible.empty()) {
    throw Error(
        {file},
        fmt::format("{} cannot be converted, since {}", format->noun, format->why_not_convertible),
        "`run` takes it as it is, and `build` writes its scripts");
  }
  return *format;
}

/// A command after `--` gets {args} by itself, but one in a file does not.
void write_out_implied_args(Node& command, const Step& step) {
  if (!step.recipe.command.names("args") || read_command(command).names("args")) {
    return;
  }
  if (command.is_list()) {
    command.children.push_back(Node::scalar("{args}", command.where));
  } else {
    command.text = step.recipe.command.script.value().text().source;
  }
}

void refuse_flags_of_experiments(const RunOptions& options) {
  Node experiment;
  apply_flags(experiment, options.spec);
  experiment.erase("target");
  if (!experiment.children.empty() || !options.foreign.values.empty()) {
    throw Error({*options.spec.file}, fmt::format("{} holds only targets", target_file_noun),
                "give no command, and no flag but --target");
  }
}

/// It is printed even if it needs fixing, which is easier in our own keys.
Node converted_mode(const Path& file, const std::string& name) {
  if (name == "local") {
    throw Error("'local' is always this machine", "give the mode another name");
  }
  Remarks remarks;
  Node target = read_foreign_target(file, name, remarks);
  std::ranges::for_each(remarks.notes, say);
  std::ranges::for_each(remarks.warnings, warn);
  if (remarks.obstacle) {
    warn(*remarks.obstacle);
  }
  try {
    check_whole_target(target);
  } catch (const Error& error) {
    warn(error.what());
  }
  return target;
}

ExitStatus convert_target_file(const RunOptions& options) {
  refuse_flags_of_experiments(options);
  const Path& name = *options.spec.file;
  Node targets = Node::map({name});
  if (options.spec.target) {
    targets.set(*options.spec.target, converted_mode(name, *options.spec.target));
  } else {
    for (const std::string& mode : foreign_targets_in(name)) {
      try {
        targets.set(mode, converted_mode(name, mode));
      } catch (const Error& error) {
        warn(fmt::format("the target {} is left out: {}", in_quotes(mode), error.what()));
      }
    }
  }
  if (targets.children.empty()) {
    throw Error({name}, "there is no mode here that sweepq can use");
  }
  std::string heading =
      fmt::format("# Converted from {}, for sweepq.yaml.\n", printable(name.native()));
  if (!secrets_named_in(targets).empty()) {
    heading += fmt::format("# {}NAME is that variable, or else NAME in the {} beside this file.\n",
                           secret_prefix, secret_file_name);
  }
  print(heading + to_yaml(map_node("targets", std::move(targets))));
  return ExitStatus::ok;
}

}  // namespace

ExitStatus convert_verb(const CommonOptions& common, const RunOptions& options) {
  if (convertible_format(common, options).holds_targets) {
    return convert_target_file(options);
  }
  const Project project = find_project(common.workspace);
  const Config config = load_config(project.config_files);
  Reading reading = read_any_format(options.spec, options.foreign, config, fs::current_path(),
                                    project.workspace.project());
  const std::vector<StepSubmission> steps = propose(reading, config, project.workspace, terminal());
  if (reading.obstacle) {
    warn(*reading.obstacle);
  }

  Node& document = reading.definition.document;
  if (reading.definition.implies_args) {
    write_out_implied_args(*document.find("command"), steps.front().context()->step());
  }
  std::string heading =
      fmt::format("# Converted from {}. Paths start at the folder {}, so save it there.\n",
                  printable(options.spec.file->native()),
                  printable(shown_path(steps.front().context()->folder)));
  if (const Node* name = document.find("name"); name != nullptr && !options.spec.name) {
    heading += fmt::format("# The name '{}' stays with the original.\n", name->text);
    document.erase("name");
  }
  print(heading + to_yaml(document));
  return ExitStatus::ok;
}

}  // namespace sweepq
