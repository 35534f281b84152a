#pragma once

#include <string>
#include <vector>

#include "spec/document.h"
#include "spec/experiment.h"

// Ties the names that a step uses to the parameters that it has.

namespace sweepq {

/// Every name in the step's placeholders, resources and `omit_args`.
std::vector<std::string> mentioned_names(const Step& step, const Node& document);

/// Refuses unknown names and axes that nothing uses, and completes the step's recipe.
void bind_names(Step& step, const Node& document, std::vector<std::string>& warnings);

}  // namespace sweepq
