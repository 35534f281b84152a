#pragma once

#include "spec/invocation.h"
#include "spec/recipe.h"
#include "spec/renderer.h"

namespace sweepq {

Path archives_in_workspace(const Path& workspace);
Path container_home_in_workspace(const Path& workspace);

/// Gives an invocation, which has its working folder, prelude and staged inputs, its container and
/// mounts, and what follows from them for those and for its variables.
void add_container_and_mounts(Invocation& invocation, const Recipe& recipe,
                              const Renderer& renderer, const Bindings& bindings);

}  // namespace sweepq
