#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "import/jaynes/parts.h"
#include "import/shell_words.h"
#include "import/translation.h"
#include "spec/patterns.h"
#include "spec/secrets.h"

namespace sweepq::jaynes {
namespace {

std::optional<Node> as_written(Section& mount, std::string_view key) {
  const Node* node = mount.take(key);
  return node == nullptr ? std::nullopt : std::optional(*node);
}

/// No shell reads a mount's paths, so `$HOME` becomes `~` and other variables are refused.
Node remote_path(Node path, Draft& draft) {
  for (const std::string_view home : {"$HOME/", "${HOME}/"}) {
    if ((path.text + '/').starts_with(home)) {
      path.text.replace(0, home.size() - 1, "~");
    }
  }
  const std::string secret = "${" + std::string(secret_prefix);
  for (std::size_t at = path.text.find('$'); at != std::string::npos;
       at = path.text.find('$', at + 1)) {
    if (path.text.compare(at, secret.size(), secret) != 0) {
      draft.refuse(path.where, "a mount's path cannot hold a variable of the host's",
                   "write it out; only $HOME may start it");
      break;
    }
  }
  return as_literal(path);
}

void add_pattern(std::string_view pattern, const SourcePosition& where, Node& ours) {
  if (!pattern.empty()) {
    append(ours, "ignore", text_node(std::string(pattern), where));
  }
}

void add_tar_excludes(const Node& options, Node& ours, Draft& draft) {
  constexpr std::string_view joined = "--exclude=";
  const std::vector<std::string> words = split_words(options.text, options.where);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string word = unquote(words[i]);
    if (word.starts_with(joined)) {
      add_pattern(word.substr(joined.size()), options.where, ours);
    } else if (word == "--exclude" && i + 1 < words.size()) {
      add_pattern(unquote(words[++i]), options.where, ours);
    } else if (word != "--exclude-vcs" && word != "--exclude-vcs-ignores") {
      draft.refuse(options.where, "sweepq has nothing like tar's " + in_quotes(word),
                   "keep only --exclude=PATTERN");
    }
  }
}

void add_ignored(Section& mount, Node& ours, Draft& draft) {
  const SourcePosition& where = mount.map().where;
  add_tar_excludes(
      mount.text("excludes").value_or(text_node("--exclude=*.idea --exclude=*.egg-info", where)),
      ours, draft);
  if (const auto pattern = mount.text("exclude")) {
    add_pattern(pattern->text, pattern->where, ours);
  }
  if (const auto list = mount.text("exclude_from")) {
    const Path file = draft.local_path(*list);
    require_file(file, list->text, list->where);
    const std::string patterns = read_foreign_file(file, list->text);
    for (const std::string_view line : split(patterns, '\n')) {
      add_pattern(trim(line), list->where, ours);
    }
  }
}

/// Leaves out all in the folder that the mask does not name.
void apply_file_mask(const Node& mask, const Path& folder, Node& ours, Draft& draft) {
  std::vector<std::string> wanted;
  for (const std::string& word : split_words(mask.text, mask.where)) {
    const Path name =
        draft.local_path(text_node(unquote(word), mask.where)).lexically_relative(draft.folder);
    if (name == ".") {
      return;
    }
    if (name.has_parent_path()) {
      draft.refuse(mask.where, "sweepq takes only names in the folder itself as a 'file_mask'",
                   "give " + in_quotes(word) + " a mount of its own");
    }
    wanted.push_back(name);
  }
  if (std::error_code unreadable; !fs::is_directory(folder, unreadable)) {
    draft.refuse(mask.where,
                 "there is no folder " + in_quotes(folder.native()) +
                     " for 'file_mask' to pick from, so this mount would send nothing",
                 "correct 'local_path', or make the folder first");
    // A converted file must not send all that the folder may hold later.
    add_pattern("./*", mask.where, ours);
    return;
  }
  std::vector<std::string> names = list_folder(folder);
  std::ranges::sort(names);
  const auto matches = [](const std::string& pattern, const std::string& name) {
    return ::fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
  };
  for (const std::string& pattern : wanted) {
    if (!Path(pattern).has_parent_path() &&
        std::ranges::none_of(names, [&](const auto& name) { return matches(pattern, name); })) {
      draft.remarks.warn(
          mask.where,
          in_quotes(pattern) + " of 'file_mask' matches nothing in " + in_quotes(folder.native()),
          "correct it, or remove it");
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::none_of(wanted, [&](const auto& pattern) { return matches(pattern, name); })) {
      add_pattern("./" + glob_quote(name), mask.where, ours);
    }
  }
}

Node code_mount(Section& mount, const MountPaths& paths, Draft& draft) {
  const Node local = mount.required_text("local_path", "say which folder to send, such as .");
  const Path folder = draft.local_path(local);
  const Node source = as_literal(text_node(folder, local.where));
  Node ours = map_node("code", source);
  const bool is_project = is_inside(draft.folder, folder);

  // Scripts may know a fixed place by heart. A dated one is only jaynes's way to keep launches
  // apart.
  const std::optional<Node>& place = draft.has_container() ? paths.container_path : paths.host_path;
  if (place && (draft.has_container() || (!is_project && !is_dated(*place)))) {
    ours.set("to", remote_path(mount.text(place->key).value(), draft));
  } else if (draft.has_container() && !is_project) {
    ours.set("to", source);
  }
  if (paths.host_path && (draft.has_container() || ours.find("to") == nullptr)) {
    draft.needless_keys.insert("host_path");
  }

  add_ignored(mount, ours, draft);
  if (const auto mask = mount.text("file_mask")) {
    apply_file_mask(*mask, folder, ours, draft);
  }
  if (is_project) {
    draft.project_variables.push_back(paths.variable);
    if (const Node* ignored = ours.find("ignore")) {
      map_at(draft.target, "snapshot", local.where).set("ignore", *ignored);
    }
  }
  mount.drop_as_needless({"name", "local_tar", "remote_tar", "compress", "exclude_vcs", "prefix",
                          "s3_prefix", "acl", "region", "no_signin"});
  mount.drop_as_needless({"volume", "mount_path", "sub_path", "init_image",
                          "init_image_pull_policy", "init_image_pull_secret", "cpu", "mem"});
  for (const std::string& key : mount.rest()) {
    draft.refuse(mount.map().find(key)->where,
                 in_quotes(key) + " would be an option of tar, which sweepq does not use",
                 "remove it");
  }
  return ours;
}

Node host_mount(Section& mount, Draft& draft) {
  Node ours = map_node(
      "host", remote_path(mount.required_text("host_path", "name the folder on the host"), draft));
  if (const auto inside = mount.text("container_path")) {
    ours.set("to", remote_path(*inside, draft));
  }
  return ours;
}

Node output_mount(Section& mount, const MountPaths& paths, Draft& draft) {
  const Node place = mount.text("host_path").value_or(text_node("", mount.map().where));
  Node ours = map_node("output", place.text.empty()
                                     ? text_node("{trial_dir}/" + paths.variable, place.where)
                                     : remote_path(place, draft));
  if (draft.has_container()) {
    ours.set("to",
             remote_path(mount.required_text("container_path", "say where the job writes"), draft));
  }
  const char* address = mount.take("s3_prefix") != nullptr ? "s3_prefix" : "prefix";
  ours.set("bucket", as_literal(mount.required_text(address, "add it, such as s3://bucket/runs")));
  mount.copy("interval", ours, "every");
  mount.lack("local_path", "remove it; what a trial writes in $SWEEPQ_TRIAL_DIR comes back");
  if (mount.take("sync_s3") != nullptr && !mount.is_on("sync_s3")) {
    draft.refuse(mount.take("sync_s3")->where, "an output is always synced to its bucket",
                 "make this mount a !mounts.Host");
  }
  mount.drop_as_needless({"name"});
  return ours;
}

void add_mount(const Node& written, std::size_t index, Draft& draft) {
  const std::vector<std::string> tags{"!mounts.SSHCode",  "!mounts.S3Code", "!mounts.GSCode",
                                      "!mounts.TarMount", "!mounts.Host",   "!mounts.S3Output"};
  const std::string tag = require_tag(written, "mount", tags);
  Section mount(written, draft);
  const bool is_host_folder = tag == "!mounts.Host";
  MountPaths paths{.host_path = as_written(mount, "host_path"),
                   .container_path = as_written(mount, "container_path"),
                   .is_on_pypath = mount.is_on("pypath"),
                   .variable = is_host_folder ? "" : "JAYNES_MOUNT_" + std::to_string(index)};
  if (const auto type = mount.text("docker_mount_type"); type && type->text != "bind") {
    draft.refuse(type->where, "sweepq mounts only by `bind`", "remove 'docker_mount_type'");
  }
  if (!is_host_folder) {
    Node ours = tag == "!mounts.S3Output" ? output_mount(mount, paths, draft)
                                          : code_mount(mount, paths, draft);
    ours.set("variable", text_node(paths.variable, written.where));
    append(draft.target, "mounts", std::move(ours));
  } else if (draft.has_container()) {  // Without one, the folder is simply there.
    append(draft.target, "mounts", host_mount(mount, draft));
  }
  if (is_host_folder || tag == "!mounts.S3Output") {
    mount.warn_of_rest();
  }
  draft.interpolator.add_mount(std::move(paths));
}

}  // namespace

void add_mounts(const Node& mounts, Draft& draft) {
  if (!mounts.is_list()) {
    throw wrong_value(mounts, "a list", "start each mount with `- !mounts.SSHCode` or the like");
  }
  for (std::size_t index = 0; index < mounts.children.size(); ++index) {
    add_mount(mounts.children[index], index, draft);
  }
}

}  // namespace sweepq::jaynes
