#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "base/variables.h"

namespace sweepq {

/// A warning if systemd will kill our processes when the user logs out. `root` is `/`.
std::optional<std::string> logout_warning(const Path& root, const Variables& variables);

}  // namespace sweepq
