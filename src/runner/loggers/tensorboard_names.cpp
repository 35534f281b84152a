#include "runner/loggers/tensorboard_names.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/characters.h"
#include "base/text.h"
#include "runner/isolation/file_names.h"
#include "runner/loggers/split_names.h"

namespace sweepq {
namespace {

/// Both `runs/lr0.1/val` and `runs/val/lr0.1` are usual.
std::string split_of_folder(const Path& folder) {
  return split_named_in((folder.parent_path().filename() / folder.filename()).native());
}

/// It ends a file's name with `.v2` under TensorFlow, and otherwise with the time in nanoseconds.
bool may_be_from_keras(const Path& file) {
  constexpr std::ptrdiff_t nanosecond_digits = 19;
  const std::string ending = file.extension();
  return is_listed(file.parent_path().filename().native(), "train validation") &&
         (ending == ".v2" || std::ranges::count_if(ending, is_digit) == nanosecond_digits);
}

/// A second `fit` or the next fold goes on in a folder that differs only in its numbers, and
/// `add_hparams` writes in a subfolder that is named after the time.
Path without_numbers(const Path& folder) {
  const Path pattern = pattern_of(folder);
  return pattern.filename() == "#.#" ? pattern.parent_path() : pattern;
}

}  // namespace

std::string TensorBoardNames::name_of(const Path& file, const std::string& tag) {
  const Path folder = file.parent_path();
  std::string name = usual_name_of(file, tag);
  const Path pattern = without_numbers(folder);
  if (holders_.try_emplace(name, pattern).first->second != pattern) {
    std::string longer = folder.filename() / name;
    warn_of_second(name, longer);
    return longer;
  }
  // The first split got the bare tag, if it was read before the second had a writer.
  if (name == split_of_folder(folder) + '/' + tag && holders_.contains(tag)) {
    warn_of_second(tag, name);
  }
  return name;
}

void TensorBoardNames::warn_of_second(const std::string& first, const std::string& second) const {
  warn_(
      fmt::format("TensorBoard has {} in several folders. That name is the first one's, and "
                  "another is {}",
                  in_quotes(first), in_quotes(second)));
}

std::string TensorBoardNames::usual_name_of(const Path& file, const std::string& tag) const {
  const Path folder = file.parent_path();
  if (constexpr std::string_view prefix = "epoch_";
      tag.starts_with(prefix) && may_be_from_keras(file)) {
    return (folder.filename() == "train" ? "" : "val_") + tag.substr(prefix.size());
  }
  // `add_scalars` makes a subfolder for each key: TAG_KEY in PyTorch, and TAG/KEY in tensorboardX.
  std::string flat_tag = tag;
  std::ranges::replace(flat_tag, '/', '_');
  for (const Path& above : folders_) {
    const std::string below = folder.lexically_relative(above);
    if (below.starts_with(flat_tag + '_') || below.starts_with(tag + '/')) {
      return tag + '/' + below.substr(tag.size() + 1);
    }
  }
  const std::string split = split_of_folder(folder);
  const bool needs_split =
      !split.empty() && split_named_in(tag).empty() && has_other_split(folder, split);
  return needs_split ? split + '/' + tag : tag;
}

bool TensorBoardNames::has_other_split(const Path& folder, const std::string& split) const {
  return std::ranges::any_of(folders_, [&](const Path& other) {
    const std::string theirs = split_of_folder(other);
    return !theirs.empty() && theirs != split && !is_inside(other, folder);
  });
}

}  // namespace sweepq
