#include "runner/engine_flags.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/child.h"
#include "base/csv_quote.h"
#include "base/error.h"
#include "base/text.h"

namespace sweepq {
namespace {

using Flags = std::vector<std::string>;

/// The engines read `--mount` as a line of CSV.
std::string engine_field(const std::string& text) {
  return text.find_first_of(",\"\n") == std::string::npos ? text : csv_quote(text);
}

/// Outer folders come first, or Apptainer would hide the inner ones.
void add_mount_flags(Flags& flags, const Container& container, std::span<const Mount> mounts) {
  std::map<Path, Mount> by_place;
  for (const Path& folder : shared_folders(container, mounts)) {
    by_place[folder] = {.source = folder, .to = folder};
  }
  for (const Mount& mount : mounts) {
    by_place[mount.to] = mount;
  }
  for (const auto& [place, mount] : by_place) {
    flags.push_back(fmt::format("--mount=type=bind,{},{}{}", engine_field("source=" + mount.source),
                                engine_field("destination=" + mount.to),
                                mount.read_only ? ",readonly" : ""));
  }
}

bool has_option(const Container& container, std::string_view name) {
  return std::ranges::any_of(container.options, [name](const std::string& option) {
    return option.substr(0, option.find('=')) == name;
  });
}

void add_user_flags(Flags& flags, ContainerEngine engine, const Container& container) {
  flags.push_back(fmt::format("--user={}:{}", ::geteuid(), ::getegid()));
  if (engine == ContainerEngine::podman && ::geteuid() != 0) {
    flags.emplace_back("--userns=keep-id");  // Else that uid is another user's on the host.
    // The user's other groups have no numbers inside. Podman takes this with no other group.
    if (!has_option(container, "--group-add")) {
      flags.emplace_back("--group-add=keep-groups");
    }
    return;
  }
  std::vector<gid_t> groups(static_cast<std::size_t>(::getgroups(0, nullptr)));
  ::getgroups(static_cast<int>(groups.size()), groups.data());
  for (const gid_t group : groups) {
    flags.push_back(fmt::format("--group-add={}", group));
  }
}

void add_gpu_flags(Flags& flags, ContainerEngine engine, const std::vector<std::string>& gpus) {
  if (engine == ContainerEngine::docker && !gpus.empty()) {
    flags.push_back("--gpus=" + engine_field("device=" + join(gpus, ",")));
    return;
  }
  // CUDA's images set it to `all`, which NVIDIA's runtime would obey.
  flags.emplace_back("--env=NVIDIA_VISIBLE_DEVICES=void");
  for (const std::string& gpu : gpus) {
    flags.push_back("--device=nvidia.com/gpu=" + gpu);
  }
}

Flags docker_like_flags(ContainerEngine engine, const Container& container,
                        const std::string& name) {
  Flags flags{"run",
              "--rm",
              "--interactive",
              "--name=" + name,
              "--init=false",
              "--stop-timeout=0",
              "--log-driver=none",
              "--security-opt=label=disable",  // SELinux would deny it the host's folders.
              "--entrypoint=/bin/sh",
              "--workdir=" + container.workdir};
  if (engine == ContainerEngine::podman) {
    flags.emplace_back("--detach-keys=");  // It looks for them even without a terminal.
  }
  add_user_flags(flags, engine, container);
  add_gpu_flags(flags, engine, container.gpus);
  if (!has_option(container, "--network") && !has_option(container, "--net")) {
    flags.emplace_back("--network=host");
  }
  // A private /dev/shm has 64 MB, which is too little for PyTorch's data loaders.
  if (container.shares_ipc.value_or(!has_option(container, "--shm-size"))) {
    flags.emplace_back("--ipc=host");
  }
  return flags;
}

Flags apptainer_flags(const Container& container) {
  Flags flags{"exec",  "--cleanenv", "--no-eval",           "--no-privs",
              "--pid", "--no-init",  "--no-mount=home,cwd", "--pwd=" + container.workdir};
  if (!container.gpus.empty()) {
    flags.emplace_back("--nv");
  }
  if (!container.shares_ipc.value_or(true)) {
    flags.emplace_back("--ipc");
  }
  return flags;
}

bool is_on_path(ContainerEngine engine, const Variables& variables) {
  const std::string name(container_engine_names.of(engine));
  return find_program({.argv = {name}, .variables = variables}).has_value();
}

/// So that one name serves every engine.
std::string image_for(ContainerEngine engine, const std::string& image) {
  const std::string registry = "docker://";
  if (engine != ContainerEngine::apptainer) {
    return image.starts_with(registry) ? image.substr(registry.size()) : image;
  }
  return image.starts_with('/') || image.find("://") != std::string::npos ? image
                                                                          : registry + image;
}

}  // namespace

std::optional<ContainerEngine> first_engine_on_path(const Variables& variables) {
  for (const std::string_view name : container_engine_names.names) {
    if (is_on_path(container_engine_names.parse(name), variables)) {
      return container_engine_names.parse(name);
    }
  }
  return std::nullopt;
}

ContainerEngine find_engine(std::optional<ContainerEngine> named, const Variables& variables,
                            const SourcePosition& where) {
  const std::optional<ContainerEngine> engine = named ? named : first_engine_on_path(variables);
  if (!engine || !is_on_path(*engine, variables)) {
    throw Error(where,
                engine ? fmt::format("the container needs {}, which is not on PATH",
                                     container_engine_names.of(*engine))
                       : "the container needs podman, docker or apptainer, and none is on PATH",
                "install it, or load it in `container: {setup: ...}`");
  }
  return *engine;
}

std::vector<Path> shared_folders(const Container& container, std::span<const Mount> mounts) {
  std::set<Path> wanted;
  for (const Path folder : container.folders) {
    std::error_code absent;
    const Path real = fs::canonical(folder, absent);
    if (absent) {
      continue;
    }
    // A link on the way to it must lead somewhere.
    wanted.insert({folder, real});
    if (const std::optional<Path> git = find_upwards(folder, ".git")) {
      wanted.insert(git->parent_path());
    }
  }
  std::vector<Path> folders;
  for (const Path& folder : wanted) {
    const bool is_replaced = std::ranges::count(mounts, folder.native(), &Mount::to) > 0;
    if (!is_replaced && folder != "/" && (folders.empty() || !is_inside(folder, folders.back()))) {
      folders.push_back(folder);
    }
  }
  return folders;
}

std::vector<std::string> engine_run_command(ContainerEngine engine, const Container& container,
                                            std::span<const Mount> mounts,
                                            const std::string& name) {
  const bool is_apptainer = engine == ContainerEngine::apptainer;
  Flags words =
      is_apptainer ? apptainer_flags(container) : docker_like_flags(engine, container, name);
  words.emplace(words.begin(), container_engine_names.of(engine));
  add_mount_flags(words, container, mounts);
  words.insert(words.end(), container.options.begin(), container.options.end());
  words.push_back(image_for(engine, container.image));
  if (is_apptainer) {
    words.emplace_back("/bin/sh");
  }
  return words;
}

std::string image_to_run(ContainerEngine engine, const std::string& image,
                         const Variables& variables) {
  static const RE2 says_where(
      R"((?:localhost|[^/]*[.:][^/]*)/.*|(?:dir|oci|oci-archive|docker-archive|docker-daemon):.*)");
  const std::string name = image_for(engine, image);
  if (engine != ContainerEngine::podman || RE2::FullMatch(name, says_where)) {
    return image;
  }
  const ChildCommand look{.argv = {"podman", "image", "exists", name}, .variables = variables};
  return run_command(look, 1min).succeeded() ? name : "docker.io/" + name;
}

bool try_to_remove_container(ContainerEngine engine, const std::string& name,
                             const Variables& variables) {
  if (engine == ContainerEngine::apptainer) {
    return true;  // Nothing outlives its processes.
  }
  const std::string program(container_engine_names.of(engine));
  const auto run = [&](Flags words) {
    return run_command({.argv = std::move(words), .variables = variables}, 1min);
  };
  return run({program, "rm", "--force", "--volumes", name}).succeeded() ||
         trim(run({program, "ps", "--all", "--quiet", "--filter=name=" + name}).output).empty();
}

std::string gpus_as_seen_inside(ContainerEngine engine, const Container& container,
                                const std::string& on_the_host) {
  if (engine == ContainerEngine::apptainer) {
    return on_the_host;
  }
  // It has only those devices, which are numbered afresh.
  std::vector<std::string> names;
  for (const std::string& gpu : container.gpus) {
    names.push_back(gpu.starts_with("MIG-") ? gpu : std::to_string(names.size()));
  }
  return join(names, ",");
}

}  // namespace sweepq
