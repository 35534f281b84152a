#include "runner/inheritance.h"

#include <algorithm>
#include <bit>
#include <map>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/error.h"
#include "runner/checkpoints.h"
#include "runner/isolation/owner_record.h"
#include "runner/isolation/trial_files.h"

namespace sweepq {
namespace {

std::vector<Path> saved_files(const Path& trial_dir, const Path& config) {
  std::vector<Path> files = path_exists(trial_dir) ? files_under(trial_dir) : std::vector<Path>();
  std::erase_if(files, [&](const Path& file) {
    return file == config || is_named_like_log(file) || !fs::is_regular_file(file);
  });
  return files;
}

std::map<Path, std::int64_t> times_of_files(const Path& folder) {
  std::map<Path, std::int64_t> times;
  for (const Path& file : files_under(folder)) {
    times[file] = modified_time_of(file);
  }
  return times;
}

/// A link such as `last.ckpt` must not lead back to the parent, which goes on saving.
Path link_target_in_copy(const Path& link, const Path& from, const Path& to) {
  const Path target = fs::read_symlink(link);
  const Path real = target.is_absolute() ? fs::weakly_canonical(target) : Path();
  const Path real_from = fs::canonical(from);
  return is_inside(real, real_from)
             ? (to / real.lexically_relative(real_from))
                   .lexically_relative((to / link.lexically_relative(from)).parent_path())
             : target;
}

void copy_entries(const Path& from, const Path& to) {
  std::vector<Path> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
    const Path name = entry.path().lexically_relative(from);
    if (entry.is_symlink()) {
      fs::create_symlink(link_target_in_copy(entry, from, to), to / name);
    } else if (entry.is_directory()) {
      fs::create_directory(to / name);
      names.push_back(name);
    } else if (entry.is_regular_file() && name != "metrics.json") {
      fs::copy_file(entry, to / name);
      sync_to_disk(to / name);
      names.push_back(name);
    }
  }
  for (const Path& name : names) {
    fs::last_write_time(to / name, fs::last_write_time(from / name));
  }
}

/// In a pickle, a number that belongs to a key follows the opcode that stores or fetches that key.
/// In text it follows the name, or one that optimisers use.
std::string pattern_of_setting(std::string_view name, double value) {
  std::string pickled;
  for (unsigned shift = 64; shift > 0; shift -= 8) {
    pickled += fmt::format("\\x{:02x}", (std::bit_cast<std::uint64_t>(value) >> (shift - 8)) % 256);
  }
  return fmt::format(R"((?s)(\x94|[qh].|[rj]....)G{}|\b({}|lr|learning_rate)["']? ?[:=] ?{}(\D|$))",
                     pickled, RE2::QuoteMeta(std::string(name.substr(name.rfind('.') + 1))),
                     RE2::QuoteMeta(fmt::to_string(value)));
}

}  // namespace

bool holds_saved_work(const Path& trial_dir, const std::optional<Path>& checkpoint,
                      const Path& config) {
  try {
    return checkpoint ? is_inside(*checkpoint, trial_dir) &&
                            integrity_of(*checkpoint) != Integrity::cut_off
                      : !saved_files(trial_dir, config).empty();
  } catch (const std::runtime_error&) {
    return false;  // Nor could it be copied.
  }
}

void copy_trial_folder(const Path& from, const Path& to) {
  if (path_exists(to)) {
    return;
  }
  const Path draft = to.parent_path() / ("." + to.filename().native() + ".part");
  remove_tree(draft);
  try {
    const auto times = times_of_files(from);
    make_one_folder(draft);
    copy_entries(from, draft);
    if (times_of_files(from) != times) {
      throw Error(from.native() + " changed while it was being copied");
    }
    fs::rename(draft, to);
    sync_to_disk(to.parent_path());
  } catch (const std::runtime_error&) {
    remove_tree(draft);  // The disk may be full.
    throw;
  }
}

bool has_saved_setting(const Path& trial_dir, const Path& config, TimePoint since,
                       std::string_view name, double value) {
  constexpr std::size_t most_bytes = 4 << 20;
  const RE2 setting(pattern_of_setting(name, value), RE2::Latin1);
  try {
    return std::ranges::any_of(saved_files(trial_dir, config), [&](const Path& file) {
      return std::chrono::nanoseconds(modified_time_of(file)) >= since.time_since_epoch() &&
             RE2::PartialMatch(read_file(file, most_bytes), setting);
    });
  } catch (const std::runtime_error&) {
    return false;  // The user may be deleting it.
  }
}

}  // namespace sweepq
