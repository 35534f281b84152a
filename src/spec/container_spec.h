#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/container.h"
#include "base/files.h"
#include "spec/document.h"
#include "spec/mount_spec.h"
#include "spec/shell_template.h"
#include "spec/template.h"

namespace sweepq {

/// The `container` of a step or a target.
struct ContainerSpec {
  /// A target may leave it to its steps.
  std::optional<Template> image;
  std::optional<ContainerEngine> engine;
  std::vector<MountSpec> mounts;
  std::vector<Template> options;
  std::optional<Template> workdir;
  std::optional<bool> shares_ipc;
  /// Run on the host, before the engine.
  std::vector<ShellTemplate> setup;
  std::vector<std::string> forward_env;
};

/// That of a step or a target, by itself.
ContainerSpec read_own_container(const Node& map);

/// The step's laid over the target's: lists are joined, and in all else the step wins. Nothing if
/// the step is to run in no container.
std::optional<ContainerSpec> read_container(const Node& step, const Node& target);

/// Whether an image is a file or a folder, and not a name in a registry.
bool is_image_path(std::string_view image);

/// Makes a target's relative paths start at its config file's folder. Those that name something on
/// its hosts are left alone if `is_elsewhere`.
void anchor_mounts(Node& target, const Path& folder, bool is_elsewhere);

}  // namespace sweepq
