#include "catalog/code_version.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"

namespace sweepq {
namespace {

/// One file's part of a diff, without its heading.
std::string_view hunks_of(const Path& file, std::string_view diff) {
  const std::size_t start = diff.find("diff --git a/" + file.native() + " b/");
  if (start == std::string_view::npos) {
    return {};
  }
  const std::size_t next = diff.find("\ndiff --git ", start);
  const std::string_view part =
      diff.substr(start, next == std::string_view::npos ? next : next + 1 - start);
  const std::size_t hunks = part.find("\n@@ ");
  return hunks == std::string_view::npos ? "" : part.substr(hunks + 1);
}

}  // namespace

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
    if (!definition.config_hashes.contains(name)) {
      files.push_back((workspace.project() / definition.folder / name).lexically_normal());
    }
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

CodeHashes changes_since_commit(const std::string& version, const CodeHashes& files,
                                const StepContext& context) {
  const std::optional<Path> checkout = find_checkout(context.folder);
  if (!checkout || files.empty()) {
    return {};
  }
  const std::vector<std::string_view> parts = split(version, '+');
  const std::optional<std::string> then =
      parts.size() == 1
          ? ""
          : read_if_exists(context.workspace.diffs() / (std::string(parts[1]) + ".diff"));
  const Finished now =
      run_git(*checkout, context.variables, {"diff-index", "--patch", std::string(parts[0]), "--"});
  CodeHashes changes;
  for (const auto& [name, hash] : files) {
    const Path file =
        (context.workspace.project() / name).lexically_normal().lexically_relative(*checkout);
    const std::string_view old_hunks = then ? hunks_of(file, *then) : "";
    const std::string_view new_hunks = hunks_of(file, now.output);
    // Nothing is known of a file that was untracked then.
    const bool was_untracked = old_hunks.empty() && new_hunks.starts_with("@@ -0,0 ");
    if (then && now.succeeded() && old_hunks != new_hunks && !was_untracked) {
      changes[name] = hash;
    }
  }
  return changes;
}

CodeFinder code_finder_for(const std::shared_ptr<const StepContext>& context,
                           const std::vector<Path>& spec_files) {
  return {{context, &context->step()}, bindings_of({context}), context->variables, spec_files};
}

}  // namespace sweepq
