#include "spec/target_type.h"

#include <vector>

#include "spec/fields.h"

namespace sweepq {

TargetType type_of_target(const Node& target) {
  const Node* type = setting(target, "type");
  return type == nullptr ? TargetType::local : word_of(*type, target_type_names, "type of target");
}

void check_target_keys(const Node& target,
                       std::initializer_list<std::span<const std::string_view>> groups) {
  std::vector<std::string_view> known{"type"};
  for (const std::span<const std::string_view> group : groups) {
    known.insert(known.end(), group.begin(), group.end());
  }
  known.insert(known.end(),
               {"setup", "env", "venv", "conda", "container", "mounts", "resources", "snapshot"});
  check_listed_keys(target, known);
}

}  // namespace sweepq
