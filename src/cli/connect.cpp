#include "cli/connect.h"

#include <cstdio>
#include <optional>

#include "base/json.h"
#include "cli/surroundings.h"
#include "cli/terminal.h"
#include "controller/client.h"

namespace sweepq {

ExitStatus connect_verb(const CommonOptions& common) {
  const Surroundings surroundings = find_surroundings(common);
  surroundings.workspace.create();
  Client client(surroundings.workspace, common.take_over);
  std::optional<Owner> owner;
  while (!owner) {
    client.ask(StatesRequest{});  // Whoever answers owns the workspace, unless it dies just now.
    owner = find_owner(surroundings.workspace);
  }
  const Caller caller = surroundings.caller();
  print_line(to_text(
      {{"workspace", surroundings.workspace.root().native()},
       {"socket", owner->socket},
       {"caller", {{"environment", caller.environment}, {"config_files", caller.config_files}}}}));
  finish_output();
  while (std::getchar() != EOF) {
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
