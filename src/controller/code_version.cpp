#include "controller/code_version.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace sweepq {

std::optional<Path> find_checkout(const Path& folder) {
  const std::optional<Path> git = find_upwards(folder, ".git");
  return git ? std::optional(git->parent_path()) : std::nullopt;
}

Finished run_git(const Path& checkout, const Variables& variables,
                 std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks"});
  return run_command({.argv = std::move(arguments), .variables = variables, .workdir = checkout},
                     1min);
}

std::vector<Path> spec_files_of(const Definition& definition, const Workspace& workspace) {
  std::vector<Path> files;
  if (!definition.file.empty()) {
    files.push_back((workspace.project() / definition.file).lexically_normal());
  }
  for (const auto& [name, text] : definition.attachments) {
    files.push_back((workspace.project() / definition.folder / name).lexically_normal());
  }
  return files;
}

std::string record_code_version(const Path& folder, std::span<const Path> spec_files,
                                const Variables& variables, const Workspace& workspace) {
  const std::optional<Path> checkout = find_checkout(folder);
  if (!checkout) {
    return {};
  }
  // Plumbing, which neither rewrites the index nor heeds the user's settings for diffs.
  std::vector<std::string> arguments{"diff-index", "--patch", "HEAD", "--", "."};
  for (const Path& file : spec_files) {
    if (is_inside(file, *checkout)) {
      arguments.push_back(":(exclude,literal)" + file.lexically_relative(*checkout).string());
    }
  }
  try {
    const Finished head = run_git(*checkout, variables, {"rev-parse", "--verify", "HEAD"});
    const Finished diff = run_git(*checkout, variables, arguments);
    if (!head.succeeded() || !diff.succeeded()) {
      return {};
    }
    std::string version(trim(head.output));
    if (!diff.output.empty()) {
      const std::string name = to_hex(hash_bytes(diff.output));
      version += '+' + name;
      if (const Path file = workspace.diffs() / (name + ".diff"); !path_exists(file)) {
        make_one_folder(workspace.diffs());
        replace_file(file, diff.output, private_file);
      }
    }
    return version;
  } catch (const Error&) {
    return {};  // The trials matter more than this note about them.
  }
}

std::string other_code_warning(std::int64_t finished_trials) {
  return count_of(finished_trials, "finished trial") +
         " ran with other code (another git commit or diff); the results are kept unless you give "
         "--force or change `version`";
}

}  // namespace sweepq
