#include "submit/doctor.h"

#include <fmt/format.h>

#include "client/client.h"
#include "import/target_file.h"
#include "spec/secrets.h"
#include "store/generations.h"
#include "store/ownership.h"
#include "submit/chosen_targets.h"
#include "targets/kind.h"

namespace sweepq {
namespace {

Finding check_owner(const Workspace& workspace, const Owner& owner) {
  try {
    Reader reader(workspace);
    reader.ask(StatesRequest{});
    if (reader.silent_owner()) {
      return {false, unresponsive_owner(*reader.silent_owner()).what()};
    }
    if (silence_of(owner, workspace)) {
      return {false, reader.ask(StatusRequest{}).trouble};
    }
    return {true, fmt::format("process {} on {} owns the workspace", owner.process.pid,
                              owner.process.host)};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

/// Other verbs read only a part of the store, and may not meet the damage.
Finding check_store(const Workspace& workspace) {
  try {
    const TemporaryFolder folder;
    open_copy_of_store(workspace, folder.path());
    return {true, "the store is sound"};
  } catch (const DamagedStore& error) {
    return {false, error.what()};
  } catch (const Error& error) {
    // A busy owner may change it faster than it can be copied.
    return {find_owner(workspace).has_value(),
            fmt::format("the store could not be checked: {}", error.what())};
  }
}

std::vector<Finding> check_workspace(const Workspace& workspace) {
  std::vector<Finding> findings;
  if (const std::optional<Owner> owner = find_owner(workspace)) {
    findings.push_back(check_owner(workspace, *owner));
  }
  if (has_store(workspace)) {
    findings.push_back(check_store(workspace));
  }
  return findings;
}

std::vector<Finding> ask_its_kind(const std::string& name, const Config& config,
                                  const Workspace& workspace, SubmitListener& listener) {
  Inspection inspection{.name = name,
                        .workspace = workspace,
                        .tell = [&listener](const std::string& news) { listener.note(news); },
                        .has_controller = find_owner(workspace).has_value()};
  if (name == local_name) {
    inspection.target = config.local_defaults;
    inspection.variables = Variables::current();
    inspection.workspace_findings = check_workspace(workspace);
    return parse_target(inspection.target)->doctor(inspection);
  }
  inspection.variables = variables_for_target(config.targets.at(name), workspace);
  inspection.target = reveal(config.targets.at(name), inspection.variables);
  std::vector<Finding> findings =
      parse_target(inspection.target, inspection.variables)->doctor(inspection);
  for (Finding& finding : findings) {
    finding.text = conceal(finding.text, inspection.variables);
  }
  return findings;
}

}  // namespace

std::vector<Finding> examine_target(const std::string& name, Config config,
                                    const Workspace& workspace, SubmitListener& listener) {
  try {
    Remarks remarks;
    add_foreign_target(config, Node::scalar(name, {}), fs::current_path(), Variables::current(),
                       remarks);
    if (remarks.obstacle) {
      return {{false, *remarks.obstacle}};
    }
    std::vector<Finding> findings = ask_its_kind(name, config, workspace, listener);
    for (const std::string& warning : remarks.warnings) {
      findings.push_back({true, warning});
    }
    return findings;
  } catch (const Error& error) {
    return {{false, error.what()}};
  }
}

}  // namespace sweepq
