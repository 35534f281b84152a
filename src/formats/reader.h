#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "formats/foreign_flags.h"
#include "spec/definition.h"

namespace sweepq {

struct Reading {
  Definition definition;
  std::vector<std::string> warnings;
  /// Why it may be planned and built, but must not be run.
  std::optional<std::string> obstacle;
};

/// As `load_definition`, but the file may be in any format that we know.
Reading read_any_format(const SpecFlags& flags, const ForeignFlags& foreign,
                        const Path& current_folder, const Path& project);

}  // namespace sweepq
