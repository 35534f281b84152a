#include "spec/parcel.h"

#include <string_view>

#include "spec/experiment.h"

namespace sweepq {

Path parcels_in_workspace(const Path& workspace) {
  return workspace / "parcels";
}

Path parcels_in_snapshot(const Path& frozen_folder) {
  return frozen_folder / ".sweepq-parcels";
}

std::optional<std::string> parcel_of(const Step& step) {
  constexpr std::string_view start = "{parcels}/";
  for (const Template& word : step.recipe.command.words) {
    if (word.source.starts_with(start)) {
      return word.source.substr(start.size());
    }
  }
  return std::nullopt;
}

}  // namespace sweepq
