#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "attempt/gpu_claims.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/logout.h"
#include "cli/result_views.h"
#include "cli/surroundings.h"
#include "spec/config.h"
#include "spec/slurm_target.h"
#include "targets/local.h"
#include "targets/nvidia_smi.h"
#include "targets/slurm/checks.h"
#include "targets/slurm/endings.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

/// The folder itself if it exists, or else the one that it would be made in.
Path nearest_existing(Path folder) {
  while (!path_exists(folder)) {
    folder = folder.parent_path();
  }
  return folder;
}

Finding check_writable(const Path& folder, std::string_view purpose, std::string_view advice) {
  const Path existing = nearest_existing(folder);
  if (::access(existing.c_str(), W_OK) != 0) {
    return {false, fmt::format("{}, {}, cannot be written; {}", purpose, folder.native(), advice)};
  }
  const auto room = static_cast<std::int64_t>(fs::space(existing).available);
  if (room < bytes_per_mib) {
    return {false,
            fmt::format("the disk of {}, {}, is full; free some space", purpose, folder.native())};
  }
  return {true, fmt::format("{}, {}, has {} of room", purpose, folder.native(), format_size(room))};
}

std::vector<Finding> check_this_machine(const Workspace& workspace, const Variables& variables) {
  const HostReading reading = read_this_machine(variables, workspace);
  std::vector<Finding> findings{
      check_writable(workspace.root(), "the workspace", "give --workspace"),
      {true, fmt::format("{}, {} of memory and {}", count_of(reading.cpus, "CPU"),
                         format_size(reading.memory_mib * bytes_per_mib),
                         count_of(std::ssize(reading.gpus), "GPU"))}};
  if (has_nvidia_smi(variables) && !reading.gpu_problem.empty()) {
    findings.push_back({false, reading.gpu_problem + "; check the driver"});
  }
  if (!reading.gpus.empty()) {
    findings.push_back(
        check_writable(gpu_claims_folder(), "the folder of GPU claims", "give it mode 1777"));
  }
  if (!find_program({.argv = {"bash"}, .variables = variables})) {
    findings.push_back({false, "bash is not on PATH; install it, or give each command as a list"});
  }
  if (const std::optional<std::string> warning = logout_warning("/", variables)) {
    findings.push_back({false, *warning});
  }
  return findings;
}

std::vector<Finding> check_target(const std::string& name, const Config& config,
                                  const Workspace& workspace) {
  const Variables variables = Variables::current();
  if (name == local_name) {
    return check_this_machine(workspace, variables);
  }
  std::vector<Finding> findings =
      check_cluster(read_slurm_rules(config.targets.at(name)), variables);
  if (!is_on_network_disk(nearest_existing(workspace.root()))) {
    findings.push_back(
        {true,
         "the workspace is on this machine's own disk; the nodes must see it at the same path"});
  }
  return findings;
}

}  // namespace

ExitStatus doctor_verb(const CommonOptions& common, const SelectOptions& options) {
  const Surroundings surroundings = find_surroundings(common);
  const Config config = load_config(surroundings.config_files);
  const std::vector<std::string> known = target_names(config);
  for (const std::string& name : options.names) {
    if (std::ranges::count(known, name) == 0) {
      throw Error(fmt::format("unknown target '{}'", name), suggest(name, known));
    }
  }

  bool is_all_fine = true;
  JsonArrayPrinter array;
  for (const std::string& target : options.names.empty() ? known : options.names) {
    print(common.json ? "" : paint(printable(target), Style::bold, stdout) + '\n');
    for (const auto& [is_fine, text] : check_target(target, config, surroundings.workspace)) {
      is_all_fine = is_all_fine && is_fine;
      if (common.json) {
        array.add(fmt::format(R"({{"target":{},"ok":{},"text":{}}})", json_string(target), is_fine,
                              json_string(text)));
      } else {
        print_line(fmt::format(
            "  {}  {}",
            is_fine ? paint("ok  ", Style::good, stdout) : paint("mend", Style::bad, stdout),
            printable(text)));
      }
    }
  }
  if (common.json) {
    array.finish();
  }
  return is_all_fine ? ExitStatus::ok : ExitStatus::bad_input;
}

}  // namespace sweepq
