#include "cli/snapshot.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/terminal.h"
#include "controller/code_version.h"
#include "spec/parcel.h"

namespace sweepq {
namespace {

constexpr std::int64_t surprising_size = 1LL << 30;

/// What goes into a snapshot, as paths from its root.
class Manifest {
 public:
  Manifest(const Work& work, Path root) : work_(work), root_(std::move(root)) {
    if (path_exists(root_ / ".git")) {
      add_checkout({});
    } else {
      add_folder({});
    }
    std::ranges::sort(copied_);
    std::ranges::sort(linked_);
  }

  std::string digest() const {
    Hasher hasher;
    std::int64_t bytes = 0;
    for (const Path& file : copied_) {
      hasher.add(file.native())
          .add(std::to_string(static_cast<int>(fs::status(root_ / file).permissions())));
      const Fd source = open_file(root_ / file, O_RDONLY);
      for (std::string chunk; !(chunk = read_some(source, SIZE_MAX)).empty();
           bytes += std::ssize(chunk)) {
        hasher.add(chunk);
      }
    }
    for (const auto& [link, target] : linked_) {
      hasher.add(link.native()).add(target.native());
    }
    if (bytes > surprising_size) {
      warn(
          fmt::format("the snapshot of {} takes {}; list data under `snapshot: {{ignore: [...]}}` "
                      "or in .gitignore",
                      root_.native(), format_size(bytes)));
    }
    return to_hex(hasher.digest());
  }

  void write_to(const Path& copy) const {
    for (const Path& file : copied_) {
      make_folders((copy / file).parent_path());
      fs::copy_file(root_ / file, copy / file);
    }
    for (const auto& [link, target] : linked_) {
      make_folders((copy / link).parent_path());
      if (!path_exists(copy / link)) {
        fs::create_symlink(target, copy / link);
      }
    }
  }

 private:
  std::vector<Path> git_lists(const Path& checkout, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"ls-files", "-z", "--others", "--exclude-standard"});
    const Finished listed = run_git(root_ / checkout, work_.variables, flags);
    if (!listed.succeeded()) {
      throw Error(fmt::format("git cannot list the files to snapshot in {}: {}", root_.native(),
                              trim(listed.errors)),
                  "mend that, or set `snapshot: false`");
    }
    std::vector<Path> paths;
    for (const std::string_view name : split(listed.output, '\0')) {
      if (!name.empty()) {
        paths.push_back(without_trailing_slash(checkout / name));
      }
    }
    paths.erase(std::ranges::unique(paths).begin(), paths.end());  // A conflict lists it thrice.
    return paths;
  }

  void add_checkout(const Path& checkout) {
    for (const Path& path : git_lists(checkout, {"--cached"})) {
      add(path);
    }
    const Path code = work_.folder.lexically_relative(root_);
    for (const Path& ignored : git_lists(checkout, {"--ignored", "--directory"})) {
      // The experiment's own folder has to be frozen, whatever git thinks of it.
      if (is_inside(code, ignored)) {
        add_folder(ignored);
      } else if (!has_link_above(ignored)) {
        add_link(ignored);
      }
    }
  }

  void add_folder(const Path& folder) {
    for (const std::string& name : list_folder(root_ / folder)) {
      add(folder / name);
    }
  }

  void add(const Path& path) {
    if (is_never_wanted(path) || has_link_above(path)) {
      return;
    }
    const Path source = root_ / path;
    if (const std::optional<Path> ignored = ignored_part_of(path)) {
      add_link(*ignored);
    } else if (fs::is_symlink(source)) {
      // A relative link that leaves the tree would point at nothing from the copy.
      const Path target = fs::read_symlink(source);
      const bool stays_inside =
          is_inside((source.parent_path() / target).lexically_normal(), root_);
      linked_.emplace_back(path, stays_inside ? target : source);
    } else if (path_exists(source / "pyvenv.cfg") || path_exists(source / "conda-meta")) {
      add_link(path);
    } else if (path_exists(source / ".git")) {
      add_checkout(path);
    } else if (fs::is_directory(source)) {
      add_folder(path);
    } else if (fs::is_regular_file(source)) {
      copied_.push_back(path);
    }
  }

  void add_link(const Path& path) {
    if (!is_never_wanted(path)) {
      linked_.emplace_back(path, root_ / path);
      linked_paths_.insert(path);
    }
  }

  /// Python would write the copy's compiled files through a link to `__pycache__`.
  bool is_never_wanted(const Path& path) const {
    return is_inside(root_ / path, work_.workspace.root()) ||
           std::ranges::any_of(
               path, [](const Path& part) { return part == ".git" || part == "__pycache__"; });
  }

  bool has_link_above(Path path) const {
    for (; !path.empty(); path = path.parent_path()) {
      if (linked_paths_.contains(path)) {
        return true;
      }
    }
    return false;
  }

  /// The shortest start of the path that a pattern matches, by its name or from either folder.
  std::optional<Path> ignored_part_of(const Path& path) const {
    Path start;
    for (const Path& name : path) {
      start /= name;
      const Path from_spec = (root_ / start).lexically_relative(work_.folder);
      for (const std::string& text : work_.step().snapshot.value_or(SnapshotSpec{}).ignore) {
        const Path pattern = without_trailing_slash(text);
        if (std::ranges::any_of(std::array{name, start, from_spec}, [&](const Path& candidate) {
              return ::fnmatch(pattern.c_str(), candidate.c_str(), 0) == 0;
            })) {
          return start;
        }
      }
    }
    return std::nullopt;
  }

  const Work& work_;
  Path root_;
  std::vector<Path> copied_;
  std::vector<std::pair<Path, Path>> linked_;
  std::set<Path> linked_paths_;
};

std::optional<Path> find_parcel(const Work& work) {
  const std::optional<std::string> name = parcel_of(work.step());
  return name ? std::optional(parcels_in_workspace(work.workspace.root()) / *name) : std::nullopt;
}

std::string digest_of_parcel(const Path& parcel) {
  Hasher hasher;
  for (const Path& file : match_glob(parcel, "*")) {
    hasher.add(file.native()).add(read_file(file));
  }
  return to_hex(hasher.digest());
}

}  // namespace

Path take_snapshot(const Work& work) {
  const Path root = find_checkout(work.folder).value_or(work.folder);
  const Manifest manifest(work, root);
  const std::optional<Path> parcel = find_parcel(work);
  const Path copy = work.workspace.snapshots(work.experiment.name) /
                    (manifest.digest() + (parcel ? "-" + digest_of_parcel(*parcel) : ""));
  const Path folder_in_root = work.folder.lexically_relative(root);
  if (!path_exists(copy)) {
    const Path draft = copy.native() + '.' + unique_token();
    try {
      make_folders((draft / folder_in_root).lexically_normal());
      manifest.write_to(draft);
      if (parcel) {
        const Path parcels = parcels_in_snapshot(draft / folder_in_root).lexically_normal();
        make_folders(parcels);
        fs::copy(*parcel, parcels / parcel->filename());
      }
      std::error_code taken;  // By another `run` of the same files.
      fs::rename(draft, copy, taken);
    } catch (...) {
      remove_tree(draft);
      throw;
    }
    remove_tree(draft);
  }
  return without_trailing_slash((copy / folder_in_root).lexically_normal())
      .lexically_relative(work.workspace.root());
}

}  // namespace sweepq
