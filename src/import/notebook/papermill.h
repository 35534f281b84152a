#pragma once

#include "import/format.h"

// A notebook is run by papermill, which gets the values as `{args:papermill}`.

namespace sweepq::papermill {

extern const FileFormat file_format;

}  // namespace sweepq::papermill
