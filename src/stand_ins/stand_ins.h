#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files.h"

// A stand-in is a Python module of ours that a trial imports in place of another tool's SDK.

namespace sweepq {

/// Those that a spec may name.
std::vector<std::string> stand_in_names();

/// The one that population-based training adds. Python imports it by itself.
inline constexpr std::string_view checkpoint_patches = "sitecustomize";

/// Writes each of these stand-ins into a subfolder of its name, unless it is there as we have it.
void install_stand_ins(std::span<const std::string> names, const Path& folder);

/// What the real tools would set for a run. Scripts test for these to learn who started them.
std::vector<std::pair<std::string, std::string>> stand_in_variables(
    std::span<const std::string> names, std::string_view experiment, std::string_view trial_id);

bool is_stand_in_variable(std::string_view name);

}  // namespace sweepq
