#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/enum_names.h"

// One attempt's `container` and `mounts`, with every placeholder filled in. Paths are absolute.

namespace sweepq {

/// In the order in which they are looked for. `docker` may be only another name for Podman.
enum class ContainerEngine : std::uint8_t { podman, docker, apptainer };
inline constexpr auto container_engine_names =
    name_values<ContainerEngine>("podman", "docker", "apptainer");

struct Container {
  /// Nothing for whichever the host has.
  std::optional<ContainerEngine> engine;
  /// A name, or the path of one of Apptainer's files or folders.
  std::string image;
  std::vector<std::string> options;
  std::string workdir;
  std::string home;
  std::optional<bool> shares_ipc;
  /// A command that prints the variables that the engine is to run with, after the container's
  /// `setup`. Empty if it has none.
  std::vector<std::string> setup;
  /// The submitter's variables that go in.
  std::vector<std::string> forward_env;
  /// The host's folders that are seen at their own paths, if they exist.
  std::vector<std::string> folders;
  /// By UUID, or else by the host's numbers.
  std::vector<std::string> gpus;
};

/// Where a folder is copied to while its trial runs.
struct Upload {
  std::string bucket;
  Duration every = 15s;
  /// For each copy.
  Duration timeout = 5min;
};

struct Mount {
  /// On the host.
  std::string source;
  /// Where the command finds it: in the container, or else through a link.
  std::string to;
  bool read_only = false;
  /// The address of an archive that is unpacked at `source`.
  std::optional<std::string> archive;
  std::optional<Upload> upload;
};

}  // namespace sweepq
