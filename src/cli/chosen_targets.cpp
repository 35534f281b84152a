#include "cli/chosen_targets.h"

#include <algorithm>

#include "cli/surroundings.h"
#include "cli/terminal.h"
#include "formats/jaynes/modes.h"
#include "spec/fields.h"
#include "spec/secrets.h"

namespace sweepq {

Config with_chosen_targets(Config config, std::span<const Definition> steps,
                           const Workspace& workspace, std::optional<std::string>& obstacle) {
  Remarks remarks;
  for (const Definition& step : steps) {
    const Node* names = setting(step.document, "target");
    for (const Node& name : names == nullptr ? std::span<const Node>{} : items_of(*names)) {
      if (!step.jobs || name.text != implicit_slurm_target) {
        jaynes::add_target(config, name, fs::current_path(), Variables::current(), remarks);
      }
      const auto known = config.targets.find(name.text);
      const Node& target = known == config.targets.end() ? config.local_defaults : known->second;
      if (!secrets_named_in(target).empty()) {
        check_secret_uses(target);
        require_secrets(target, variables_with_secrets(workspace));
      }
    }
  }
  std::ranges::for_each(remarks.notes, say);
  std::ranges::for_each(remarks.warnings, warn);
  if (remarks.obstacle && !obstacle) {
    obstacle = remarks.obstacle;
  }
  return config;
}

}  // namespace sweepq
