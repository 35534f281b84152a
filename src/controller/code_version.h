#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/child.h"
#include "base/workspace.h"
#include "spec/definition.h"

namespace sweepq {

/// The top of the git checkout that `folder` is in.
std::optional<Path> find_checkout(const Path& folder);

/// Runs git there, without taking the locks that would get in the user's way.
Finished run_git(const Path& checkout, const Variables& variables,
                 std::vector<std::string> arguments);

/// The spec and its CSV files. Adding a value to them does not make the code other code.
std::vector<Path> spec_files_of(const Definition& definition, const Workspace& workspace);

/// `COMMIT`, or `COMMIT+NAME` with the uncommitted changes kept as `diffs/NAME.diff` in the
/// workspace. Empty outside git.
std::string record_code_version(const Path& folder, std::span<const Path> spec_files,
                                const Variables& variables, const Workspace& workspace);

std::string other_code_warning(std::int64_t finished_trials);

}  // namespace sweepq
