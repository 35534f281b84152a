#include "spec/render_mounts.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

Path normal_join(const Path& folder, const Path& rest) {
  return without_trailing_slash((folder / rest).lexically_normal());
}

class MountRenderer {
 public:
  MountRenderer(const Renderer& renderer, const Bindings& bindings, const Invocation& invocation)
      : renderer_(renderer),
        bindings_(bindings),
        workdir_(invocation.workdir),
        container_(invocation.container) {}

  Mount render(const MountSpec& spec) const {
    Mount mount{.read_only = spec.read_only};
    switch (spec.kind) {
      case MountSpec::Kind::code:
        mount.source = code_path(spec);
        break;
      case MountSpec::Kind::host:
        mount.source = renderer_.path(spec.source, bindings_.folder);
        break;
      case MountSpec::Kind::archive:
        mount.archive = address(spec.source);
        mount.source =
            archives_in_workspace(bindings_.workspace) / to_hex(hash_bytes(*mount.archive));
        mount.read_only = true;  // Other trials use the same files.
        break;
      case MountSpec::Kind::output:
        mount.source = renderer_.path(spec.source, workdir_);
        mount.upload = spec.upload;
        mount.upload->bucket = address(spec.bucket.value());
        break;
    }
    if (spec.to) {
      mount.to = as_the_command_sees(*spec.to);
    } else {
      mount.to = mount.upload ? as_the_command_sees(spec.source).native() : mount.source;
    }
    if (mount.to == "/") {
      throw Error(spec.source.where, "nothing can be mounted at /", "give a `to` below it");
    }
    return mount;
  }

 private:
  Path code_path(const MountSpec& spec) const {
    if (!bindings_.frozen_folder) {
      return renderer_.path(spec.source, bindings_.folder);
    }
    const std::string varying = renderer_.text(spec.source).substr(fixed_part_of(spec).size());
    if (varying.starts_with('/') || reach_of(varying).up > 0) {
      throw Error(spec.source.where,
                  "a value leads out of the frozen code, to " + in_quotes(varying),
                  "give values that are plain names, or make it a `host` mount");
    }
    return normal_join(*bindings_.frozen_folder / place_in_snapshot(spec), varying);
  }

  std::string address(const Template& text) const {
    std::string filled = renderer_.text(text);
    if (!filled.starts_with("${")) {
      check_bucket_address(filled, text.where);
    }
    return filled;
  }

  Path as_the_command_sees(const Template& path) const {
    if (container_ && path.source.starts_with("~/")) {
      return normal_join(container_->home, renderer_.text(path).substr(2));
    }
    return renderer_.path(path, container_ ? Path(container_->workdir) : workdir_);
  }

  const Renderer& renderer_;
  const Bindings& bindings_;
  const Path& workdir_;
  const std::optional<Container>& container_;
};

std::string render_image(const ContainerSpec& spec, const Renderer& renderer, const Path& folder) {
  const Template& text = spec.image.value();
  std::string image = renderer.text(text);
  if (image.empty() || image.starts_with('-')) {
    throw Error(text.where, in_quotes(image) + " is not an image", "name one, like python:3.12");
  }
  if (!is_image_path(image)) {
    return image;
  }
  if (spec.engine.value_or(ContainerEngine::apptainer) != ContainerEngine::apptainer) {
    throw Error(text.where, "only Apptainer runs a file such as " + in_quotes(image),
                "set `engine: apptainer`, or name an image in a registry");
  }
  return renderer.path(text, folder);
}

std::vector<std::string> command_that_sets_up(const ContainerSpec& spec, const Renderer& renderer) {
  if (spec.setup.empty()) {
    return {};
  }
  Prelude prelude{.setup = {"exec 3>&1 >&2"}};
  for (const ShellTemplate& lines : spec.setup) {
    prelude.setup.push_back(renderer.script(lines));
  }
  return script_after(prelude, "env -0 >&3");
}

Container render_container(const ContainerSpec& spec, const Invocation& invocation,
                           const Renderer& renderer, const Bindings& bindings) {
  Container container{.engine = spec.engine,
                      .image = render_image(spec, renderer, bindings.folder),
                      .options = renderer.words(spec.options),
                      .workdir = spec.workdir ? renderer.path(*spec.workdir, invocation.workdir)
                                              : invocation.workdir,
                      .home = container_home_in_workspace(bindings.workspace),
                      .shares_ipc = spec.shares_ipc,
                      .setup = command_that_sets_up(spec, renderer),
                      .forward_env = spec.forward_env,
                      .folders = {bindings.workspace, bindings.folder},
                      .gpus = bindings.host_gpu_ids};
  if (container.image.starts_with('/')) {
    container.engine = ContainerEngine::apptainer;
  }
  for (const StagedInput& input : invocation.stage) {
    container.folders.push_back(input.to);
  }
  return container;
}

}  // namespace

Path archives_in_workspace(const Path& workspace) {
  return workspace / "archives";
}

Path container_home_in_workspace(const Path& workspace) {
  return workspace / "container-home";
}

void add_container_and_mounts(Invocation& invocation, const Recipe& recipe,
                              const Renderer& renderer, const Bindings& bindings) {
  if (recipe.container) {
    invocation.container = render_container(*recipe.container, invocation, renderer, bindings);
    if (invocation.prelude.packages) {
      invocation.prelude.packages->image = invocation.container->image;
    }
  }
  const MountRenderer mounts(renderer, bindings, invocation);
  std::vector<Path>& python_folders = invocation.prelude.python_folders;
  Path real_workdir = invocation.workdir;
  for (const MountSpec& spec : recipe.mounts) {
    const Mount mount = mounts.render(spec);
    // So a step can replace one of its target's.
    std::erase_if(invocation.mounts,
                  [&](const Mount& earlier) { return earlier.to == mount.to && !earlier.upload; });
    invocation.mounts.push_back(mount);
    if (spec.pythonpath) {
      python_folders.insert(python_folders.begin(), mount.to);
    }
    if (!spec.variable.empty()) {
      invocation.env.emplace_back(spec.variable, mount.to);
    }
    if (spec.kind == MountSpec::Kind::code && invocation.container) {
      // What the snapshot leaves out is a link to there.
      invocation.container->folders.push_back(renderer.path(spec.source, bindings.folder));
    }
    if (is_inside(invocation.workdir, mount.to)) {
      real_workdir = normal_join(mount.source, invocation.workdir.lexically_relative(mount.to));
    }
  }
  if (invocation.container && real_workdir == invocation.workdir) {
    invocation.container->folders.push_back(real_workdir);
  }
  invocation.workdir = real_workdir;
}

}  // namespace sweepq
