#include "runner/isolation/trial_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "base/hash.h"

namespace sweepq {
namespace {

Path draft_beside(const Path& file) {
  return file.parent_path() / (".sweepq-" + unique_token());
}

}  // namespace

void transfer_file(const Path& from, const Path& to, Transfer how) {
  make_folders(to.parent_path());
  std::error_code failure;
  const bool is_there = fs::equivalent(from, to, failure);
  if (how == Transfer::move && !is_there) {
    fs::rename(from, to, failure);
    if (!failure) {
      return;
    }
  }
  if (how == Transfer::copy || !is_there) {
    const Path draft = draft_beside(to);
    if (how == Transfer::link) {
      fs::create_hard_link(from, draft, failure);
    }
    if (!path_exists(draft)) {
      fs::copy(from, draft, fs::copy_options::copy_symlinks);
    }
    fs::rename(draft, to);
  }
  if (how == Transfer::move) {
    fs::remove(from, failure);
  }
}

void keep_open_file(const Fd& file, const Path& to) {
  const std::string from = "/proc/self/fd/" + std::to_string(file.get());
  const Path draft = draft_beside(to);
  make_folders(to.parent_path());
  if (::linkat(AT_FDCWD, from.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    fs::copy_file(from, draft);
  }
  fs::rename(draft, to);
}

Path place_in(const Path& trial_dir, const Path& name) {
  Path place = trial_dir;
  for (const Path& part : name.relative_path()) {
    if (part != "..") {
      place /= part;
    }
  }
  return place;
}

std::vector<Path> files_under(const Path& path) {
  if (!fs::is_directory(fs::symlink_status(path))) {
    return {path};
  }
  std::vector<Path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.is_symlink() || !entry.is_directory()) {
      files.push_back(entry.path());
    }
  }
  return files;
}

void remove_empty_folders(const Path& path) {
  if (fs::is_directory(fs::symlink_status(path))) {
    for (const std::string& name : list_folder(path)) {
      remove_empty_folders(path / name);
    }
    std::error_code is_not_empty;
    fs::remove(path, is_not_empty);
  }
}

bool have_same_content(const Path& one, const Path& other) {
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  return first && second && size_of_file(one) == size_of_file(other) &&
         std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

}  // namespace sweepq
