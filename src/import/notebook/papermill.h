#pragma once

#include <string>
#include <vector>

#include "import/format.h"

// A notebook is run by papermill, which gets the values as `{args:papermill}`.

namespace sweepq::papermill {

extern const FileFormat file_format;

/// Throws unless the notebook would use each of these values, which papermill only warns of.
/// `name` is how the command spells the file.
void require_parameters(const Path& file, const std::string& name,
                        const std::vector<std::string>& parameters);

}  // namespace sweepq::papermill
