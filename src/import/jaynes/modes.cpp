#include "import/jaynes/modes.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "import/jaynes/mode.h"
#include "import/target_file.h"
#include "import/translation.h"
#include "spec/yaml.h"

namespace sweepq::jaynes {
namespace {

/// sweepq.compat.jaynes passes what `config` was given in this variable, as JSON: `file`, `mode`,
/// `runner`, `launch` and `keywords`. That mode is then the target, under whatever name.
constexpr const char* request_variable = "SWEEPQ_JAYNES";

Node request_in(const Variables& variables) {
  return parse_yaml(variables.get(request_variable).value_or(""), "jaynes.config()",
                    YamlHabits::python);
}

std::string new_uuid() {
  const std::string digits = unique_token() + unique_token();
  return fmt::format("{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                     digits.substr(12, 4), digits.substr(16, 4), digits.substr(20));
}

void apply_overrides(const Node& request, Node& settings) {
  for (const char* part : {"runner", "launch"}) {
    const Node* overrides = given(request, part);
    if (Node* original = settings.find(part); overrides != nullptr && original != nullptr) {
      for (const Node& member : members_of(*overrides, "dict(name=...)")) {
        original->set(member.key, member);
      }
    }
  }
}

bool is_config_path(const Path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable) && is_config(path);
}

Reading refuse_as_experiment(const ReadRequest& request) {
  throw Error({*request.flags.file}, "a jaynes file holds targets, not an experiment",
              "name one of its modes, as in `sweepq run --target MODE -- python train.py`");
}

}  // namespace

constexpr FileFormat file_format{.name = "jaynes",
                                 .noun = target_file_noun,
                                 .matches_path = is_config_path,
                                 .read = refuse_as_experiment,
                                 .holds_targets = true,
                                 .conversion_example = ".jaynes.yml > sweepq.yaml"};

Node resolve_target(const File& file, const std::string& name, const SourcePosition& asked_at,
                    const Path& current_folder, const Variables& variables, Remarks& remarks) {
  const Node request = request_in(variables);
  const Node* mode = given(request, "mode");
  const Node* keywords = given(request, "keywords");
  Node settings = file.settings_of(mode == nullptr ? name : text_of(*mode), asked_at);
  settings.key = name;
  apply_overrides(request, settings);
  const Context context{.variables = variables,
                        .current_folder = current_folder,
                        .now = wall_time(),
                        .uuid = new_uuid(),
                        .keywords = keywords == nullptr ? Node{} : *keywords,
                        .runs_functions = mode != nullptr};
  return translate_mode(settings, file.folder(), context, remarks);
}

}  // namespace sweepq::jaynes

namespace sweepq {

std::optional<Path> target_file_for(const Path& current_folder, const Variables& variables) {
  const Node request = jaynes::request_in(variables);
  const Node* file = given(request, "file");
  return file == nullptr ? jaynes::find_file(current_folder) : current_folder / text_of(*file);
}

std::vector<std::string> nearest_foreign_targets(const Path& current_folder) {
  const std::optional<Path> path = jaynes::find_file(current_folder);
  return path ? jaynes::File(*path, path->lexically_relative(current_folder)).target_names()
              : std::vector<std::string>{};
}

void add_foreign_target(Config& config, const Node& name, const Path& current_folder,
                        const Variables& variables, Remarks& remarks) {
  std::vector<std::string> known = target_names(config);
  const Node request = jaynes::request_in(variables);
  const bool is_requested = !request.is_empty();
  if (std::ranges::count(known, text_of(name)) > 0) {
    if (const Node* runner = given(request, "runner");
        runner != nullptr && !runner->children.empty()) {
      throw Error(runner->where,
                  "the target " + in_quotes(name.text) +
                      " is one of sweepq's own, so it has no runner to override",
                  "change it in sweepq.yaml");
    }
    return;
  }
  if (const std::optional<Path> path = target_file_for(current_folder, variables)) {
    const jaynes::File file(*path, path->lexically_relative(current_folder));
    std::ranges::copy(file.target_names(), std::back_inserter(known));
    if (is_requested || std::ranges::count(known, name.text) > 0) {
      config.targets[name.text] =
          jaynes::resolve_target(file, name.text, name.where, current_folder, variables, remarks);
      return;
    }
  } else if (is_requested) {
    throw Error("there is no .jaynes.yml in " + current_folder.native() + " or above it",
                "give `config` a config_path");
  }
  throw Error(name.where, "unknown target " + in_quotes(name.text), suggest(name.text, known));
}

std::vector<std::string> foreign_targets_in(const Path& file) {
  return jaynes::File(fs::absolute(file), file).target_names();
}

Node read_foreign_target(const Path& file, const std::string& name, Remarks& remarks) {
  return jaynes::resolve_target(jaynes::File(fs::absolute(file), file), name, {"--target"},
                                fs::current_path(), Variables::current(), remarks);
}

}  // namespace sweepq
