#include "stand_ins/stand_ins.h"

#include <algorithm>
#include <array>

#include "base/hash.h"

namespace sweepq {
namespace {

struct StandIn {
  std::string_view name;
  /// The variables that identify the experiment and the trial, if its tool has such.
  std::string_view experiment_variable;
  std::string_view trial_variable;
};

constexpr std::array stand_ins{StandIn{"azureml"},
                               StandIn{"wandb", "WANDB_SWEEP_ID", "WANDB_RUN_ID"}};

struct File {
  std::string_view path;
  std::string_view text;
};

constexpr auto module_files = std::to_array<File>({
#include "modules.inc"
    // Lightning and others ask the installed packages' records whether there is a wandb.
    {"wandb-0.19.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: wandb\nVersion: 0.19.0\n"},
});

}  // namespace

std::vector<std::string> stand_in_names() {
  std::vector<std::string> names;
  for (const StandIn& stand_in : stand_ins) {
    names.emplace_back(stand_in.name);
  }
  return names;
}

void install_stand_ins(std::span<const std::string> names, const Path& folder) {
  for (const std::string& name : names) {
    for (const File& file : module_files) {
      const bool belongs = file.path.starts_with(name) || file.path.starts_with("_sweepq");
      const Path path = folder / name / file.path;
      if (belongs && read_if_exists(path) != file.text) {
        make_folders(path.parent_path());
        replace_file(path, file.text);
      }
    }
  }
}

std::vector<std::pair<std::string, std::string>> stand_in_variables(
    std::span<const std::string> names, std::string_view experiment, std::string_view trial_id) {
  std::vector<std::pair<std::string, std::string>> variables;
  for (const StandIn& stand_in : stand_ins) {
    if (!stand_in.trial_variable.empty() && std::ranges::count(names, stand_in.name) > 0) {
      variables.emplace_back(stand_in.experiment_variable, to_hex(hash_bytes(experiment)));
      variables.emplace_back(stand_in.trial_variable, trial_id);
    }
  }
  return variables;
}

bool is_stand_in_variable(std::string_view name) {
  return !name.empty() && std::ranges::any_of(stand_ins, [name](const StandIn& one) {
    return name == one.experiment_variable || name == one.trial_variable;
  });
}

}  // namespace sweepq
