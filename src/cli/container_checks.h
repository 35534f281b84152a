#pragma once

#include <string>
#include <vector>

#include "spec/document.h"
#include "spec/invocation.h"
#include "targets/slurm/checks.h"
#include "targets/work.h"

namespace sweepq {

/// Throws if this machine lacks a folder or a program that a trial's container or mounts need.
void require_container_and_mounts(const Work& work, const Invocation& invocation);

/// How the engine is run, up to the image's shell. Empty without a container.
std::vector<std::string> preview_container(const Work& work, const Invocation& invocation);

/// For `doctor`: whether the engine in a target's `container` works on this machine.
std::vector<Finding> check_container_engine(const Node& target, const Variables& variables);

}  // namespace sweepq
