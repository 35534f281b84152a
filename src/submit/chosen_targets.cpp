#include "submit/chosen_targets.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "import/target_file.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/secrets.h"
#include "spec/target_list.h"
#include "submit/project.h"
#include "targets/kind.h"

namespace sweepq {
namespace {

/// What a target gives to trials is stored with each run. Its machines serve all runs at once.
void check_override(const Node& key, const std::string& name, const Node& target,
                    Remarks& remarks) {
  if (std::ranges::count(common_target_keys, key.key) > 0) {
    return;
  }
  if (name == local_name || key.key == "type") {
    throw Error(key.where,
                fmt::format("{} cannot be set for one run on '{}'", in_quotes(key.key), name),
                "choose another target with --target, say which is meant with --set "
                "targets.NAME.KEY=VALUE, or set it in sweepq.yaml");
  }
  if (secrets_named_in(target).empty() && !parse_target(target)->traits().is_queue()) {
    remarks.notes.push_back(fmt::format(
        "experiments share the hosts of '{}', so {} acts as an edit to sweepq.yaml would, until "
        "the next `run` there",
        name, in_quotes(key.key)));
  }
}

void override_target(Node& target, const std::string& name, const Node* keys, Remarks& remarks) {
  if (keys == nullptr) {
    return;
  }
  members_of(*keys, "--set targets.NAME.KEY=VALUE");
  if (keys->find("venv") != nullptr || keys->find("conda") != nullptr) {
    target.erase("venv");  // Either one replaces both.
    target.erase("conda");
  }
  const Node before = target;
  lay_over(target, *keys);
  for (const Node& key : keys->children) {
    check_override(key, name, before, remarks);
  }
  check_whole_target(target);
}

void override_targets(Config& config, const std::set<std::string>& chosen, const Node& overrides,
                      Remarks& remarks) {
  const Node* found = overrides.find("targets");
  const Node by_name = found == nullptr ? Node{} : *found;
  for (const Node& keys : by_name.children) {
    if (!chosen.contains(keys.key)) {
      throw Error(keys.where, "this run does not use a target called " + in_quotes(keys.key),
                  "choose it with --target");
    }
  }
  for (const std::string& name : chosen) {
    Node& target = name == local_name ? config.local_defaults : config.targets.at(name);
    override_target(target, name, overrides.find("target"), remarks);
    override_target(target, name, by_name.find(name), remarks);
  }
}

}  // namespace

Variables variables_for_target(const Node& target, const Workspace& workspace) {
  if (secrets_named_in(target).empty()) {
    return Variables::current();
  }
  check_whole_target(target);
  Variables variables = variables_with_secrets(workspace);
  require_secrets(target, variables);
  for (const Node& member : target.children) {
    if (secrets_named_in(member).empty()) {
      continue;
    }
    Node filled = target;
    filled.set(member.key, *reveal(target, variables).find(member.key));
    try {
      check_whole_target(filled);
    } catch (const Error&) {  // Its message would quote the value.
      throw Error(member.where,
                  "with its secrets filled in, this is no good as " + in_quotes(member.key),
                  "check their values");
    }
  }
  return variables;
}

Config with_chosen_targets(Config config, std::span<const Definition> steps,
                           const Workspace& workspace, Remarks& remarks) {
  std::set<std::string> chosen;
  for (const Definition& step : steps) {
    for (const Node& name : named_targets(step.document)) {
      if (!step.jobs || name.text != implicit_slurm_target) {
        add_foreign_target(config, name, fs::current_path(), Variables::current(), remarks);
      }
      chosen.insert(name.text);
    }
  }
  if (const Node& overrides = steps.front().target_overrides; !overrides.is_empty()) {
    override_targets(config, chosen, overrides, remarks);
  }
  for (const std::string& name : chosen) {
    const auto known = config.targets.find(name);
    const Node& target = known == config.targets.end() ? config.local_defaults : known->second;
    variables_for_target(target, workspace);  // To throw now, before anything is stored.
  }
  return config;
}

}  // namespace sweepq
