#pragma once

#include <cstddef>
#include <string>

#include "base/files.h"

namespace sweepq {

/// Turns a text file, as any editor or spreadsheet saves it, into UTF-8 with `\n` line ends and no
/// NUL. It takes UTF-8, UTF-16, UTF-32 and Windows-1252. `source` names the file in errors.
std::string decode_text(std::string bytes, const std::string& source);

/// Reads and decodes a file, or refuses one of more than `most_bytes`.
std::string read_text_file(const Path& path, const std::string& source, std::size_t most_bytes);

}  // namespace sweepq
