#include "spec/environment.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "spec/fields.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

constexpr std::array<std::string_view, 6> our_variables{"CUDA_VISIBLE_DEVICES", "SWEEPQ_TRIAL",
                                                        "SWEEPQ_TRIAL_DIR",     "SWEEPQ_ATTEMPT",
                                                        "SWEEPQ_PARAMS",        "SWEEPQ_METRICS"};

void check_variable_name(const Node& member) {
  const std::string& name = member.key;
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || (name.front() >= '0' && name.front() <= '9') ||
      !std::ranges::all_of(name, is_allowed)) {
    throw Error(member.where, in_quotes(name) + " cannot be a variable's name",
                "use letters, digits and _, as in `NAME: value`");
  }
  if (std::ranges::find(our_variables, name) != our_variables.end()) {
    throw Error(member.where, "sweepq sets " + name + " itself",
                name == our_variables.front()
                    ? "ask for GPUs with `resources: {gpus: 1}`, and choose them in sweepq.yaml"
                    : "use another name");
  }
}

}  // namespace

std::vector<const Template*> Environment::templates() const {
  std::vector<const Template*> all;
  all.reserve(variables.size() + setup.size() + 1);
  for (const auto& [name, value] : variables) {
    all.push_back(&value);
  }
  for (const ShellTemplate& lines : setup) {
    all.push_back(&lines.text());
  }
  if (venv || conda) {
    all.push_back(venv ? &*venv : &*conda);
  }
  return all;
}

Environment read_environment(const Node& map) {
  Environment environment;
  if (const Node* env = setting(map, "env")) {
    for (const Node& member : members_of(*env, "{OMP_NUM_THREADS: 1}")) {
      check_variable_name(member);
      environment.variables.emplace_back(member.key, template_of(member));
    }
  }
  if (const Node* setup = setting(map, "setup")) {
    for (const Node& lines : items_of(*setup)) {
      environment.setup.emplace_back(template_of(lines));
    }
  }
  if (const Node* venv = setting(map, "venv")) {
    environment.venv = path_template_of(*venv);
  }
  if (const Node* conda = setting(map, "conda")) {
    if (environment.venv) {
      throw Error(conda->where, "there is both a 'venv' and a 'conda'", "keep one of the two");
    }
    environment.conda = path_template_of(*conda);
  }
  return environment;
}

Environment with_defaults(Environment step, Environment target) {
  for (auto& variable : step.variables) {
    std::erase_if(target.variables, [&](const auto& old) { return old.first == variable.first; });
    target.variables.push_back(std::move(variable));
  }
  std::ranges::move(step.setup, std::back_inserter(target.setup));
  if (step.venv || step.conda) {
    target.venv = std::move(step.venv);
    target.conda = std::move(step.conda);
  }
  return target;
}

}  // namespace sweepq
