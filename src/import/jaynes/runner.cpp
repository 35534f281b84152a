#include <algorithm>
#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "base/units.h"
#include "import/jaynes/parts.h"
#include "import/shell_words.h"
#include "import/translation.h"
#include "import/typed_value.h"
#include "spec/messages.h"
#include "spec/secrets.h"

namespace sweepq::jaynes {
namespace {

/// Each key that is left, as `--some-key=value`.
std::vector<Node> flags_of_rest(Section& runner) {
  std::vector<Node> flags;
  for (const std::string& key : runner.rest()) {
    std::string flag = "--" + key;
    std::ranges::replace(flag, '_', '-');
    const Node& value = *runner.take(key);
    if (typed_value(value).kind != expr::Object::Kind::boolean) {
      flags.push_back(text_node(flag + '=' + unquote(runner.text(key)->text), value.where));
    } else if (runner.is_on(key)) {
      flags.push_back(text_node(flag, value.where));
    }
  }
  return flags;
}

void ask_for_gpus(const Node& written, Draft& draft) {
  static const RE2 listed("device=(.+)");
  const std::string wanted = unquote(unquote(written.text));
  Node& resources = map_at(draft.target, "resources", written.where);
  if (std::string devices; RE2::FullMatch(wanted, listed, &devices)) {
    use_devices(text_node(devices, written.where), draft);
  } else if (wanted != "all") {
    resources.set("gpus", text_node(wanted, written.where));
  } else if (resources.find("gpus") == nullptr) {
    resources.set("gpus", Node::scalar("1", written.where));
    draft.remarks.notes.push_back(warning(written.where, "each trial gets one of the host's GPUs",
                                          "ask for more with --gpus"));
  }
}

void add_docker(Section& runner, Draft& draft) {
  const SourcePosition& where = runner.map().where;
  Node container = map_node("image", as_literal(runner.required_text("image", "name one")));
  const Node command = runner.text("docker_cmd").value_or(text_node("docker", where));
  const bool is_nvidia_docker = command.text == "nvidia-docker";
  if (command.text != "docker" && command.text != "podman" && !is_nvidia_docker) {
    draft.refuse(command.where, "sweepq cannot start containers with " + in_quotes(command.text),
                 "use docker or podman, from an account that may");
  }
  container.set("engine", text_node(command.text == "podman" ? "podman" : "docker", where));
  runner.copy("ipc", container, "ipc");
  if (runner.is_on("use_gpu") || is_nvidia_docker) {
    ask_for_gpus(text_node("all", where), draft);
  }
  if (const auto gpus = runner.text("gpus")) {
    ask_for_gpus(*gpus, draft);
  }
  runner.drop_as_needless({"name", "tty"});
  for (const Node& flag : flags_of_rest(runner)) {
    if (flag.text.starts_with("--env=") && !secrets_named_in(flag).empty()) {
      throw Error(flag.where, "a secret in 'env' would show in the host's list of processes",
                  "move it to `envs`");
    }
    append(container, "options", as_literal(flag));
  }
  draft.target.set("container", std::move(container));
}

void add_slurm_resources(Section& runner, Draft& draft) {
  const SourcePosition& where = runner.map().where;
  Node& resources = map_at(draft.target, "resources", where);
  resources.set("cpus", runner.text("n_cpu").value_or(Node::scalar("4", where)));
  const std::optional<Node> gpus = runner.text("n_gpu");
  if (!gpus || gpus->text == "0") {
    return;
  }
  const std::size_t colon = gpus->text.find(':');
  const bool has_type = colon != std::string::npos || !parse_integer(gpus->text);
  const std::string count = colon != std::string::npos ? gpus->text.substr(colon + 1) : "1";
  resources.set("gpus", has_type ? text_node(count, gpus->where) : *gpus);
  if (has_type) {
    append(resources, "gpu_types", text_node(gpus->text.substr(0, colon), gpus->where));
  }
}

void add_slurm(Section& runner, Draft& draft) {
  Node& target = draft.target;
  Node& type = *target.find("type");
  if (type.text != "ssh") {
    throw Error(type.where, "a new instance has no Slurm to submit to",
                "launch by ssh on a login node, or use another runner");
  }
  type.text = "slurm";
  target.find("hosts")->key = "via";
  target.set("via", Node(target.find("via")->children.front()));
  runner.copy("partition", target, "partition");
  runner.copy("account", target, "account");
  add_slurm_resources(runner, draft);
  // As it is spelled: YAML 1.1 would make 12:00:00 into 43200, which Slurm takes for minutes.
  for (const auto& [key, flag] : {std::pair{"time_limit", "--time="}, {"name", "--job-name="}}) {
    if (const auto value = runner.text(key)) {
      append(target, "options", text_node(flag + value->text, value->where));
    }
  }
  if (const Node* arguments = runner.take("args")) {
    static const RE2 spaced(R"(^([-\w]+) +)");
    for (const Node& argument : items_of(*arguments)) {
      std::string option = text_of(argument);
      RE2::Replace(&option, spaced, "\\1=");
      append(target, "options", text_node("--" + unquote(option), argument.where));
    }
  }
  if (const auto copies = runner.text("n_seq_jobs"); copies && copies->text != "1") {
    draft.remarks.notes.push_back(warning(
        copies->where,
        "in place of 'n_seq_jobs' copies, a trial that meets the time limit is submitted again "
        "until it is done",
        {}));
  }
  runner.drop_as_needless({"interactive", "label"});
  for (Node& flag : flags_of_rest(runner)) {
    append(target, "options", std::move(flag));
  }
}

}  // namespace

std::string kind_of_runner(const Node& runner) {
  const std::string tag = require_tag(runner, "runner",
                                      {"!runners.Simple", "!runners.Tmux", "!runners.Docker",
                                       "!runners.Slurm", "!runners.Container"});
  if (tag == "!runners.Container") {
    throw Error(runner.where, "sweepq has no Kubernetes, which !runners.Container and kube need",
                "use a mode with the Docker, Slurm, Simple or Tmux runner");
  }
  return tag.substr(tag.find('.') + 1);
}

void add_runner(const Node& runner_map, Draft& draft) {
  const std::string kind = kind_of_runner(runner_map);
  Section runner(runner_map, draft);
  add_job(runner, draft);
  if (kind == "Docker") {
    add_docker(runner, draft);
  } else if (kind == "Slurm") {
    add_slurm(runner, draft);
  } else if (kind == "Tmux") {
    // All the rest is about the session, and a trial outlives its login without one.
    for (const std::string& key : runner.rest()) {
      runner.drop_as_needless({key});
    }
  } else {
    runner.drop_as_needless({"name", "pipe", "cleanup", "detach"});
    runner.warn_of_rest();
  }
}

}  // namespace sweepq::jaynes
