#pragma once

#include <string>
#include <vector>

#include "spec/notebook.h"

namespace sweepq::papermill {

/// `name` is how the command spells the file.
Notebook required_notebook(const Path& file, const std::string& name);

/// papermill sets the values in a new cell, after the one with the tag `parameters`. Throws unless
/// the notebook would then use each of them. Returns those whose defaults are booleans.
std::vector<std::string> check_parameters(const Path& file, const std::string& name,
                                          const std::vector<std::string>& parameters);

}  // namespace sweepq::papermill
