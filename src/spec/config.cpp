#include "spec/config.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "spec/environment.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/slurm_target.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

void check_target(const Node& target) {
  members_of(target, "{gpus: [0, 2]}");
  read_environment(target);
  if (is_slurm_target(target) && target.key != "local") {
    return;
  }
  if (const Node* type = setting(target, "type"); type != nullptr && text_of(*type) != "local") {
    const std::vector<std::string> later{"ssh", "ec2", "gce"};
    if (std::ranges::find(later, type->text) != later.end()) {
      throw unsupported(type->where, "targets of type " + in_quotes(type->text),
                        "remove " + in_quotes(target.key));
    }
    if (is_slurm_target(target)) {
      throw Error(type->where, "'local' is always this machine", "give the cluster another name");
    }
    throw Error(type->where, "unknown type of target " + in_quotes(type->text),
                "use local or slurm");
  }
  if (target.key != "local") {
    throw Error(target.where, "only the target called 'local' can be this machine",
                "give " + in_quotes(target.key) + " `type: slurm`, or rename it");
  }
  check_keys(target,
             {"type", "gpus", "leave_free", "use_last_free", "busy_above", "cpus", "memory",
              "setup", "env", "venv", "conda"},
             {"container", "mounts"});
}

/// A relative path in a config file starts at that file, not at whichever experiment uses it.
void anchor_environment(Node& target, const Path& folder) {
  for (const std::string_view key : {"venv", "conda"}) {
    if (setting(target, key) == nullptr) {
      continue;
    }
    std::string& text = target.find(key)->text;
    const bool is_path = key == "venv" || text.find('/') != std::string::npos;
    if (is_path && !text.empty() && !text.starts_with('~') && !text.starts_with('{')) {
      text = folder / text;
    }
  }
}

Node read_config_file(const Path& file) {
  Node config = read_yaml_file(file, file);
  if (const Node* command = config.find("command")) {
    throw Error(command->where, "this file holds targets and pools, not an experiment",
                "rename it, to sweep.yaml for one");
  }
  check_keys(config, {"pools", "targets"}, {"policy"});
  if (setting(config, "targets") != nullptr) {
    Node& targets = *config.find("targets");
    members_of(targets, "{local: {gpus: [0, 2]}}");
    for (Node& target : targets.children) {
      anchor_environment(target, fs::absolute(file).parent_path());
    }
  }
  return config;
}

std::vector<std::string> read_gpus(const Node& node) {
  if (!node.is_list()) {
    throw wrong_value(node, "a list of indices or UUIDs", "write it like [0, 2], or [] for none");
  }
  std::vector<std::string> gpus;
  for (const Node& item : node.children) {
    const auto index = parse_integer(text_of(item));
    if (index ? *index < 0 : !item.text.starts_with("GPU-") && !item.text.starts_with("MIG-")) {
      throw wrong_value(item, "a GPU's index or UUID", "`nvidia-smi -L` lists them");
    }
    std::string gpu = index ? std::to_string(*index) : item.text;
    if (std::ranges::find(gpus, gpu) != gpus.end()) {
      throw Error(item.where, "GPU " + gpu + " is listed twice",
                  "to share a GPU, ask for a part of one, as in `gpus: 0.5`");
    }
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

BusyThreshold read_busy_threshold(const Node& node) {
  const std::string_view text = text_of(node);
  if (parse_size(text)) {
    return {.mib = mib_of(node)};
  }
  const auto percent =
      text.ends_with('%') ? parse_number(trim(text.substr(0, text.size() - 1))) : std::nullopt;
  if (!percent || *percent < 0 || *percent > 100) {
    throw wrong_value(node, "a size or a percentage", "write it like 150MiB or 10%");
  }
  return {.share = *percent / 100};
}

void read_local(const Node& target, Config& config) {
  HostRules& rules = config.local;
  if (const Node* gpus = setting(target, "gpus")) {
    rules.gpus = read_gpus(*gpus);
    config.local_gpus_position = gpus->where;
  }
  if (const Node* leave_free = setting(target, "leave_free")) {
    rules.leave_free = count_of_at_least(*leave_free, 0);
  }
  if (const Node* use_last_free = setting(target, "use_last_free")) {
    rules.use_last_free = boolean_of(*use_last_free);
  }
  if (const Node* busy_above = setting(target, "busy_above")) {
    rules.busy_above = read_busy_threshold(*busy_above);
  }
  if (const Node* cpus = setting(target, "cpus")) {
    rules.cpus = count_of_at_least(*cpus, 1);
  }
  if (const Node* memory = setting(target, "memory")) {
    rules.memory_mib = mib_of(*memory);
  }
  for (const char* key : {"setup", "env", "venv", "conda"}) {
    if (const Node* node = setting(target, key)) {
      config.local_defaults.set(key, *node);
    }
  }
}

Node* find_target(Node& config, std::string_view name) {
  Node* targets = config.find("targets");
  return targets == nullptr ? nullptr : targets->find(name);
}

std::span<const Node> targets_in(const Node& config) {
  const Node* targets = setting(config, "targets");
  return targets == nullptr ? std::span<const Node>{} : targets->children;
}

}  // namespace

Config load_config(const std::vector<Path>& files) {
  Node merged;
  for (const Path& file : files) {
    if (!path_exists(file)) {
      continue;
    }
    Node next = read_config_file(file);
    for (const Node& target : targets_in(next)) {
      Node* old = find_target(merged, target.key);
      if (old != nullptr && (target.find("venv") || target.find("conda"))) {
        old->erase("venv");  // Either one replaces both.
        old->erase("conda");
      }
    }
    lay_over(merged, std::move(next));
  }
  Config config;
  if (const Node* pools = setting(merged, "pools")) {
    for (const Node& pool : members_of(*pools, "{license: 2}")) {
      config.pools[pool.key] = count_of_at_least(pool, 0);
    }
  }
  for (const Node& target : targets_in(merged)) {
    check_target(target);
    if (is_slurm_target(target)) {
      config.slurm[target.key] = read_slurm_rules(target);
      config.slurm_settings[target.key] = target;
    } else {
      read_local(target, config);
    }
  }
  return config;
}

void apply_target_defaults(Definition& definition, const Config& config) {
  const Node* chosen = setting(definition.document, "target");
  if (chosen != nullptr && !items_of(*chosen).empty()) {
    chosen = &items_of(*chosen).front();
  }
  const std::string name = chosen == nullptr ? "local" : text_of(*chosen);
  if (name == "local") {
    definition.target_defaults = config.local_defaults;
  } else if (config.slurm_settings.contains(name)) {
    definition.target_defaults = config.slurm_settings.at(name);
  } else if (definition.jobs && name == implicit_slurm_target) {
    definition.target_defaults.set("type", Node::scalar("slurm", chosen->where));
  } else {
    std::vector<std::string> names{"local"};
    for (const auto& [known, rules] : config.slurm) {
      names.push_back(known);
    }
    throw Error(chosen->where, "unknown target " + in_quotes(name), suggest(name, names));
  }
}

}  // namespace sweepq
