#include <sys/prctl.h>
#include <unistd.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/terminal.h"
#include "controller/controller.h"
#include "supervisor/supervisor.h"
#include "targets/slurm/agent.h"
#include "targets/slurm/node.h"

namespace sweepq {
namespace {

/// sweepq starts its own background processes by running itself with one of these verbs.
std::optional<int> run_internal_verb(std::span<const std::string> arguments) {
  const auto is = [&](std::string_view verb, std::size_t operands) {
    if (arguments.size() <= operands || arguments[0] != verb) {
      return false;
    }
    ::prctl(PR_SET_NAME, "sweepq");  // Else it is named after /proc/self/exe.
    return true;
  };
  if (is("supervise", 0)) {
    serve_as_supervisor(Fd(STDIN_FILENO));
    return 0;
  }
  if (is("controller", 1)) {
    run_controller(Workspace(arguments[1]), Fd(STDIN_FILENO), arguments.back() == "--takeover");
    return 0;
  }
  if (is("slurm-job", 1)) {
    return run_slurm_job(arguments[1]);
  }
  if (is("slurm-rank", 3)) {
    return run_slurm_rank(arguments[1], arguments[2], arguments[3]);
  }
  if (is("slurm-agent", 1)) {
    return run_slurm_agent(arguments[1]);
  }
  return std::nullopt;
}

}  // namespace
}  // namespace sweepq

int main(int argc, char** argv) {
  using namespace sweepq;
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (const std::optional<int> status = run_internal_verb(arguments)) {
      return *status;
    }
    const ExitStatus status = run_command_line(arguments);
    finish_output();
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    report_error(error.what());
    return static_cast<int>(ExitStatus::bad_input);
  }
}
