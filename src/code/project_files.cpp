#include "code/project_files.h"

#include <re2/re2.h>

#include "base/utf8.h"
#include "spec/notebook.h"

namespace sweepq {

bool is_a_file(const Path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

bool is_a_folder(const Path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

Path tidied(const Path& path) {
  return without_trailing_slash(path.lexically_normal());
}

std::string text_in(const Path& file) {
  try {
    return read_file(file, largest_text);
  } catch (const SystemError&) {
    return {};
  }
}

bool is_python_environment(const Path& folder) {
  return path_exists(folder / "pyvenv.cfg") || path_exists(folder / "conda-meta");
}

bool is_installed(const Path& file) {
  static const RE2 library(
      R"(/(site|dist)-packages/|/node_modules/|^/(bin|etc|usr/(bin|lib|share))/)");
  return RE2::PartialMatch(file.native(), library) ||
         is_python_environment(file.parent_path().parent_path());
}

ProjectFiles::ProjectFiles(Bindings bindings, const std::vector<Path>& spec_files)
    : bindings_(std::move(bindings)),
      spec_files_(spec_files.begin(), spec_files.end()),
      top_(bindings_.workspace.parent_path()) {
  if (const std::optional<Path> git = find_upwards(bindings_.folder, ".git");
      git && !is_inside(git->parent_path(), top_)) {
    top_ = git->parent_path();
  }
  if (!is_inside(bindings_.folder, top_)) {
    top_ = bindings_.folder;
  }
}

bool ProjectFiles::is_in_project(const Path& path) const {
  return is_inside(original_of(path), top_);
}

bool ProjectFiles::may_be_code(const Path& path) const {
  const Path original = original_of(path);
  return !is_inside(original, bindings_.workspace) && !spec_files_.contains(original) &&
         is_valid_utf8(path.native()) && !is_installed(path);
}

std::string ProjectFiles::name_of(const Path& path) const {
  return original_of(path).lexically_relative(bindings_.workspace.parent_path());
}

const SourceFile& ProjectFiles::read(const Path& path, const Variables& variables) {
  static const RE2 python_line(R"(^#![^\n]*python)");
  static const RE2 shell_line(R"(^#![^\n]*sh\b)");
  SourceFile& file = files_[path];
  const FileStamp stamp = stamp_of(path);
  if (file.stamp == stamp) {
    return file;
  }
  file = {.stamp = stamp, .hash = is_installed(path) ? "" : hash_of_file(path)};
  const std::string text = text_in(path);
  if (path.extension() == ".py" || RE2::PartialMatch(text, python_line)) {
    file.is_python = true;
    read_python(text, file.mentions);
  } else if (is_notebook_name(path.native())) {
    file.is_python = true;
    for (const CodeCell& cell : read_notebook(path).value_or(Notebook{}).cells) {
      read_python(cell.source, file.mentions);
    }
  } else if (is_config_name(path.native())) {
    read_config(text, file.mentions);
  } else if (path.extension() == ".sh" || RE2::PartialMatch(text, shell_line) ||
             (!is_script_name(path.native()) && !is_makefile_name(path.native()) &&
              text.find('\0') == std::string::npos)) {
    read_shell(text, variables, file.mentions);
  }
  return file;
}

Path ProjectFiles::original_of(const Path& path) const {
  const std::optional<Path>& frozen = bindings_.frozen_folder;
  return frozen && is_inside(path, bindings_.workspace / "snapshots")
             ? tidied(bindings_.folder / path.lexically_relative(*frozen))
             : path;
}

const std::vector<Path>& ProjectFiles::editable_installs(const Path& python) {
  static const RE2 absolute_path(R"((?m)(?:^|')(/[^'\n]+))");
  if (editable_installs_) {
    return *editable_installs_;
  }
  std::vector<Path>& folders = editable_installs_.emplace();
  for (const Path& prefix : {python.parent_path().parent_path(), home() / ".local"}) {
    for (const char* name : {"*.pth", "__editable__*.py"}) {
      for (const Path& file :
           match_glob(prefix, std::string("lib/python3*/site-packages/") + name)) {
        const std::string text = text_in(file);
        std::string found;
        for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, absolute_path, &found);) {
          // A .pth file names a folder of packages, and setuptools' finder a package.
          if (is_inside(found, top_)) {
            folders.push_back(file.extension() == ".py" ? Path(found).parent_path()
                                                        : tidied(found));
          }
        }
      }
    }
  }
  return folders;
}

}  // namespace sweepq
