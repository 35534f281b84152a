#include "targets/kind.h"

#include <algorithm>

#include "runner/conditions.h"
#include "spec/fields.h"
#include "spec/script_job.h"
#include "spec/secrets.h"

namespace sweepq {

ScriptJob TargetSettings::script_for(const Job& job) const {
  throw Error(job.context->step().target_position, "this target takes no batch scripts");
}

Readiness TargetSettings::test_readiness(const Job& job) const {
  const AttemptRequest request = make_request(job, bindings_of(job));
  return {.may_start = !request.start_when || condition_holds(*request.start_when, request)};
}

std::function<Sighting(const Job&)> TargetSettings::job_finder() const {
  return [](const Job& job) {
    return look_at(AttemptFolder(job.context->workspace.attempt_dir(job.attempt)));
  };
}

const TargetKind& kind_of_target(const Node& target) {
  std::vector<std::string_view> names;
  std::ranges::transform(target_kinds(), std::back_inserter(names), &TargetKind::name);
  const Node* type = setting(target, "type");
  return *target_kinds()[type == nullptr ? 0 : place_of(*type, names, "type of target")];
}

std::shared_ptr<const TargetSettings> parse_target(const Node& target, const Variables& variables) {
  return kind_of_target(target).parse(target, variables);
}

Experiment read_with_target(const Definition& definition) {
  return read_experiment(definition, parse_target(definition.target_defaults)->traits());
}

void check_whole_target(const Node& target) {
  check_secret_uses(target);
  Definition simplest{.target_defaults = target};
  simplest.document.set("command", Node::scalar("true", target.where));
  read_with_target(simplest);
}

void check_target_keys(const Node& target,
                       std::initializer_list<std::span<const std::string_view>> groups) {
  std::vector<std::string_view> known{"type"};
  for (const std::span<const std::string_view> group : groups) {
    known.insert(known.end(), group.begin(), group.end());
  }
  known.insert(known.end(), common_target_keys.begin(), common_target_keys.end());
  check_listed_keys(target, known);
}

}  // namespace sweepq
