#include "runner/live_commands.h"

#include <csignal>

namespace sweepq {

std::optional<std::string> LiveCommands::token_of(const AttemptFolder& folder) {
  if (!tokens_) {
    auto& tokens = tokens_.emplace();
    for (const pid_t pid : find_family([](const ProcessStatus& /*any*/) { return true; })) {
      if (const std::optional<std::string> token = variable_of(pid, token_variable)) {
        tokens.emplace(variable_of(pid, "SWEEPQ_METRICS").value_or(""), *token);
      }
    }
  }
  const auto found = tokens_->find(folder.metrics_file());
  return found == tokens_->end() ? std::nullopt : std::optional(found->second);
}

bool LiveCommands::kill(const AttemptFolder& folder) {
  const std::optional<std::string> token = token_of(folder);
  if (!token) {
    return false;
  }
  const Claim claim{.supervisor = {.host = this_host(), .boot = this_process().boot},
                    .token = *token};
  for (const pid_t pid : find_survivors(claim)) {
    ::kill(pid, SIGKILL);
  }
  return true;
}

}  // namespace sweepq
