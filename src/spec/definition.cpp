#include "spec/definition.h"

#include <system_error>

#include "base/decode.h"
#include "base/file_hash.h"
#include "base/text.h"
#include "spec/base_config/base_config.h"
#include "spec/fields.h"
#include "spec/flags.h"
#include "spec/input_limits.h"
#include "spec/messages.h"
#include "spec/pipeline.h"
#include "spec/read_space.h"
#include "spec/set_flag.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

/// So that every way of spelling a folder gives the same trials.
Path resolved(const Path& folder) {
  std::error_code error;
  const Path real = fs::canonical(folder, error);
  return error ? folder.lexically_normal() : real;
}

void attach(Definition& definition, const Node& name, const Path& folder, std::size_t most_bytes) {
  const Path file = folder / text_of(name);
  require_file(file, rows_source(name), name.where);
  definition.attachments[name.text] = read_text_file(file, rows_source(name), most_bytes);
}

void refuse_script(const Path& file) {
  const bool is_python = file.extension() == ".py";
  if (is_python || file.extension() == ".sh") {
    throw Error({file}, "this is a script, not an experiment's file",
                "give it as a command, as in `sweepq run -- " +
                    std::string(is_python ? "python " : "bash ") + shell_quote(file.native()) +
                    "`");
  }
}

}  // namespace

Path path_from_project(const Path& folder, const Path& project) {
  const Path relative = resolved(folder).lexically_relative(resolved(project));
  check_flag_text(relative.native(), "the folder");
  return relative;
}

void require_file(const Path& path, const std::string& name, const SourcePosition& where) {
  std::error_code error;
  if (fs::status(path, error).type() != fs::file_type::not_found) {
    return;
  }
  const auto similar = nearest(path.filename().native(), list_folder(path.parent_path()));
  throw Error(where, "there is no file " + in_quotes(name),
              similar ? "did you mean " + in_quotes(*similar) + "?" : "check the path");
}

Definition load_definition(const SpecFlags& flags, const Path& current_folder,
                           const Path& project) {
  if (!flags.file && flags.command.empty()) {
    throw Error("there is nothing to run", "name an experiment's file, or give a command after --");
  }
  Definition definition;
  const Path folder = flags.file ? (current_folder / *flags.file).parent_path() : current_folder;
  definition.folder = path_from_project(folder, project);
  if (flags.file) {
    const Path file = current_folder / *flags.file;
    check_flag_text(flags.file->native(), "the file's name");
    require_file(file, *flags.file, {});
    refuse_script(*flags.file);
    definition.document = read_yaml_file(file, *flags.file);
    definition.file = (definition.folder / file.filename()).lexically_normal();
  }
  if (definition.document.is_scalar() || definition.document.is_list()) {
    throw Error(definition.document.where, "this file is not an experiment",
                "write keys such as `command: ...`; give a CSV with --rows, a command after --");
  }
  complete_definition(definition, flags, current_folder, folder);
  return definition;
}

void complete_definition(Definition& definition, const SpecFlags& flags, const Path& current_folder,
                         const Path& folder) {
  for (const std::string& filter : flags.only) {
    check_flag_text(filter, "--only");
  }
  definition.only = flags.only;
  definition.ignores_cpu_count = flags.jobs.has_value();
  definition.implies_args = !flags.command.empty();
  definition.target_overrides = target_overrides_in(flags.settings);
  apply_flags(definition.document, flags);

  const Node& document = definition.document;
  for (const Node& step :
       is_pipeline(document) ? document.find("steps")->children : std::span(&document, 1)) {
    if (const Node* rows = rows_file(step)) {
      attach(definition, *rows, flags.rows ? current_folder : folder, most_csv_bytes);
    }
    if (const Node* script = setting(step, "template")) {
      attach(definition, *script, folder, most_script_bytes);
    }
    if (const Node* config = setting(step, "config")) {
      syntax_of_config(*config);
      definition.config_hashes[config->text] = hash_of_file(folder / config->text);
      attach(definition, *config, folder, most_config_bytes);
    }
  }
}

}  // namespace sweepq
