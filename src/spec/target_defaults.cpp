#include "spec/target_defaults.h"

#include <algorithm>

#include "spec/experiment.h"
#include "spec/fields.h"
#include "spec/secrets.h"

namespace sweepq {

std::optional<Node> resources_with_defaults(const Node& step, const Node& target) {
  const Node* own = setting(step, "resources");
  const Node* defaults = setting(target, "resources");
  if (own == nullptr || defaults == nullptr) {
    const Node* either = own == nullptr ? defaults : own;
    return either == nullptr ? std::nullopt : std::optional(*either);
  }
  Node resources = *own;
  for (const Node& member : members_of(*defaults, "{gpus: 1}")) {
    const bool has_rival = member.key == "gpus" && setting(*own, "gpu_memory") != nullptr;
    if (resources.is_map() && setting(resources, member.key) == nullptr && !has_rival) {
      resources.set(member.key, member);
    }
  }
  return resources;
}

std::vector<std::string> ignored_by_target(const Node& target) {
  std::vector<std::string> patterns;
  if (const Node* snapshot = setting(target, "snapshot")) {
    check_keys(*snapshot, {"ignore"});
    if (const Node* ignore = setting(*snapshot, "ignore")) {
      std::ranges::transform(items_of(*ignore), std::back_inserter(patterns), text_of);
    }
  }
  return patterns;
}

void check_whole_target(const Node& target) {
  check_secret_uses(target);
  Definition simplest{.target_defaults = target};
  simplest.document.set("command", Node::scalar("true", target.where));
  read_experiment(simplest);
}

}  // namespace sweepq
