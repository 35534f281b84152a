#include "formats/reader.h"

namespace sweepq {

Reading read_any_format(const SpecFlags& flags, const ForeignFlags& /*foreign*/,
                        const Path& current_folder, const Path& project) {
  return {load_definition(flags, current_folder, project)};
}

}  // namespace sweepq
