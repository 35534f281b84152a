#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "spec/document.h"

namespace sweepq {

/// Reads one document, with its aliases and `<<` merges written out. Scalars keep their spelling.
/// `text` has been through `decode_text`, and `source` names it in positions.
Node parse_yaml(std::string_view text, const std::string& source);

Node read_yaml_file(const Path& path, const std::string& source);

}  // namespace sweepq
