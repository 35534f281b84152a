#include "spec/config.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "spec/cloud_rules.h"
#include "spec/container_spec.h"
#include "spec/environment.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/notify.h"
#include "spec/remote_rules.h"
#include "spec/slurm_target.h"
#include "spec/target_list.h"
#include "spec/target_type.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

void check_target(const Node& target) {
  members_of(target, "{gpus: [0, 2]}");
  read_environment(target);
  read_own_container(target);
  read_mounts(target);
  const TargetType type = type_of_target(target);
  if (target.key == "local" && type != TargetType::local) {
    throw Error(target.find("type")->where, "'local' is always this machine",
                "give the target another name");
  }
  if (target.key != "local" && type == TargetType::local) {
    throw Error(target.where, "only the target called 'local' can be this machine",
                "give " + in_quotes(target.key) + " a `type`, such as ssh or slurm, or rename it");
  }
  if (type == TargetType::local) {
    check_target_keys(target, {host_rule_keys});
  } else if (type == TargetType::slurm) {
    read_slurm_rules(target);
  }
  read_cloud_rules(target);
  read_remote_rules(target);
}

/// A relative path in a config file starts at that file, not at whichever experiment uses it.
void anchor_environment(Node& target, const Path& folder) {
  const bool is_elsewhere =
      target.find("via") != nullptr ||
      (type_of_target(target) != TargetType::local && !is_slurm_target(target));
  anchor_mounts(target, folder, is_elsewhere);
  if (is_elsewhere) {
    return;
  }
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
  check_keys(config, {"pools", "targets", "policy", "notify"});
  if (setting(config, "targets") != nullptr) {
    Node& targets = *config.find("targets");
    members_of(targets, "{local: {gpus: [0, 2]}}");
    for (Node& target : targets.children) {
      anchor_environment(target, fs::absolute(file).parent_path());
    }
  }
  return config;
}

void read_local(const Node& target, Config& config) {
  config.local = read_host_rules(target);
  if (const Node* gpus = setting(target, "gpus")) {
    config.local_gpus_position = gpus->where;
  }
  for (const char* key :
       {"setup", "env", "venv", "conda", "container", "mounts", "resources", "snapshot"}) {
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

Node settings_of(const Node& name, const Definition& definition, const Config& config) {
  if (name.text == "local") {
    return config.local_defaults;
  }
  if (const auto known = config.targets.find(name.text); known != config.targets.end()) {
    return known->second;
  }
  if (!definition.jobs || name.text != implicit_slurm_target) {
    throw Error(name.where, "unknown target " + in_quotes(name.text),
                suggest(name.text, target_names(config)));
  }
  Node settings;
  settings.set("type", Node::scalar("slurm", name.where));
  return settings;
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
  if (const Node* policy = setting(merged, "policy")) {
    config.policy = read_policy_rules(*policy);
  }
  if (const Node* notify = setting(merged, "notify")) {
    config.notify = read_notify(*notify);
  }
  if (const Node* pools = setting(merged, "pools")) {
    for (const Node& pool : members_of(*pools, "{license: 2}")) {
      config.pools[pool.key] = count_of_at_least(pool, 0);
    }
  }
  for (const Node& target : targets_in(merged)) {
    check_target(target);
    if (target.key == "local") {
      read_local(target, config);
    } else {
      config.targets[target.key] = target;
    }
  }
  return config;
}

std::vector<std::string> target_names(const Config& config) {
  std::vector<std::string> names{"local"};
  for (const auto& [name, target] : config.targets) {
    names.push_back(name);
  }
  return names;
}

void apply_target_defaults(Definition& definition, const Config& config) {
  apply_policy_rules(definition, config.policy, wall_time());
  const std::vector<Node> names = named_targets(definition.document);
  definition.target_defaults = settings_of(names.front(), definition, config);
  definition.further_targets = {};
  for (const Node& name : std::span(names).subspan(1)) {
    definition.further_targets.set(name.text, settings_of(name, definition, config));
  }
  definition.has_other_targets = names.size() > 1;
}

}  // namespace sweepq
