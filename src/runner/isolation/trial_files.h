#pragma once

#include <cstdint>
#include <vector>

#include "base/files.h"

namespace sweepq {

enum class Transfer : std::uint8_t { move, link, copy };

/// Puts a file at `to`, in place of what is there. Across disks it is copied.
void transfer_file(const Path& from, const Path& to, Transfer how);

/// Gives an open file another name, even if it has lost its last.
void keep_open_file(const Fd& file, const Path& to);

/// Where a trial's folder keeps the file that it calls `name`.
Path place_in(const Path& trial_dir, const Path& name);

/// The path itself, or if it is a folder, all files and links in it. Links are not followed.
std::vector<Path> files_under(const Path& path);

/// Those in it, and then the folder itself if that leaves it empty.
void remove_empty_folders(const Path& path);

bool have_same_content(const Path& one, const Path& other);

}  // namespace sweepq
