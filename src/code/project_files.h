#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "code/code_hashes.h"
#include "code/mentions.h"
#include "spec/invocation.h"

namespace sweepq {

inline constexpr std::size_t largest_text = std::size_t{1} << 20U;

// These take what cannot be read for missing or empty, since it names no code.
bool is_a_file(const Path& path);
bool is_a_folder(const Path& path);
std::string text_in(const Path& file);

Path tidied(const Path& path);

/// Whether the folder is a virtual environment, or one of conda's.
bool is_python_environment(const Path& folder);

/// Whether the file belongs to a library or to the system.
bool is_installed(const Path& file);

struct SourceFile {
  FileStamp stamp;
  std::string hash;
  bool is_python = false;
  Mentions mentions;
};

/// Says which files are a project's code, and reads each again only when it has changed. A path may
/// lead into the step's snapshot, and then stands for the file that was copied.
class ProjectFiles {
 public:
  /// `spec_files` describe the sweep, and so are no code.
  ProjectFiles(Bindings bindings, const std::vector<Path>& spec_files);

  Path home() const { return bindings_.home.value_or("/"); }
  bool is_in_project(const Path& path) const;
  bool may_be_code(const Path& path) const;

  /// As `CodeHashes` has it.
  std::string name_of(const Path& path) const;

  const SourceFile& read(const Path& path, const Variables& variables);

  /// The project's folders that `pip install -e` has added to the first Python that is asked about.
  const std::vector<Path>& editable_installs(const Path& python);

 private:
  Path original_of(const Path& path) const;

  Bindings bindings_;
  std::set<Path> spec_files_;
  /// The git checkout, or else the folder that holds the workspace.
  Path top_;
  std::map<Path, SourceFile> files_;
  std::optional<std::vector<Path>> editable_installs_;
};

}  // namespace sweepq
