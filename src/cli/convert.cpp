#include <fmt/format.h>

#include "base/utf8.h"
#include "cli/proposal.h"
#include "cli/terminal.h"
#include "formats/reader.h"
#include "spec/yaml.h"
#include "spec/yaml_writer.h"

namespace sweepq {
namespace {

void require_convertible(const CommonOptions& common, const RunOptions& options) {
  if (!options.spec.file) {
    throw Error("there is nothing to convert", "name a W&B sweep file, or Azure ML steps");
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
  refuse(options.force, "--force");
  refuse(options.detach, "--detach");
  refuse(common.take_over, "--takeover");
  const FileFormat format = format_of(options.spec, options.foreign, fs::current_path());
  if (format == FileFormat::autoexperiment) {
    throw Error(
        {file},
        "an autoexperiment config cannot be converted, since our files have no keys for its "
        "own script paths, submit commands and adoption of jobs",
        "`run` takes it as it is, and `build` writes its scripts");
  }
  if (format == FileFormat::sweepq) {
    read_yaml_file(fs::absolute(file), file);  // It may just be too broken to be recognised.
    throw Error({file}, "this already looks like a file of sweepq's",
                "if it is not, say which it is with --from wandb or --from azure");
  }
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

}  // namespace

ExitStatus convert_verb(const CommonOptions& common, const RunOptions& options) {
  require_convertible(common, options);
  const Surroundings surroundings = find_surroundings(common);
  const Config config = load_config(surroundings.config_files);
  Reading reading = read_any_format(options.spec, options.foreign, config, fs::current_path(),
                                    surroundings.workspace.project());
  const std::vector<Proposal> steps = propose(reading, config, surroundings.workspace);
  if (reading.obstacle) {
    warn(*reading.obstacle);
  }

  Node& document = reading.definition.document;
  if (reading.definition.implies_args) {
    write_out_implied_args(*document.find("command"), steps.front().work()->step());
  }
  std::string heading = fmt::format(
      "# Converted from {}. Paths start at the folder {}, so save it there.\n",
      printable(options.spec.file->native()), printable(shown_path(steps.front().work()->folder)));
  if (const Node* name = document.find("name"); name != nullptr && !options.spec.name) {
    heading += fmt::format("# The name '{}' stays with the original.\n", name->text);
    document.erase("name");
  }
  print(heading + to_yaml(document));
  return ExitStatus::ok;
}

}  // namespace sweepq
