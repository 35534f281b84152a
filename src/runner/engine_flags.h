#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/container.h"
#include "base/error.h"
#include "base/files.h"
#include "base/variables.h"

// All that differs between Docker, Podman and Apptainer.

namespace sweepq {

std::optional<ContainerEngine> first_engine_on_path(const Variables& variables);

/// The one that is named, or else the first on PATH. Throws if that is not there.
ContainerEngine find_engine(std::optional<ContainerEngine> named, const Variables& variables,
                            const SourcePosition& where = {});

/// The container's `folders` that exist, with their git checkouts, and none inside another.
std::vector<Path> shared_folders(const Container& container, std::span<const Mount> mounts);

/// Runs the image's /bin/sh, in the foreground and with our standard input. Its arguments may be
/// appended.
std::vector<std::string> engine_run_command(ContainerEngine engine, const Container& container,
                                            std::span<const Mount> mounts, const std::string& name);

/// Kills and removes a container. Returns false if the engine still has it, as it may while it
/// clears that container away by itself.
bool try_to_remove_container(ContainerEngine engine, const std::string& name,
                             const Variables& variables);

/// What CUDA_VISIBLE_DEVICES must be inside, given what it is on the host.
std::string gpus_as_seen_inside(ContainerEngine engine, const Container& container,
                                const std::string& on_the_host);

/// Podman, unlike Docker, does not look for a short name on Docker Hub. It may take seconds.
std::string image_to_run(ContainerEngine engine, const std::string& image,
                         const Variables& variables);

}  // namespace sweepq
