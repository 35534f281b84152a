#include <sys/prctl.h>
#include <unistd.h>

#include <span>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/terminal.h"
#include "controller/controller.h"
#include "supervisor/supervisor.h"

namespace sweepq {
namespace {

/// sweepq starts its own background processes by running itself with one of these verbs.
bool run_internal_verb(std::span<const std::string> arguments) {
  const auto is = [&](std::string_view verb, std::size_t operands) {
    if (arguments.size() <= operands || arguments[0] != verb) {
      return false;
    }
    ::prctl(PR_SET_NAME, "sweepq");  // Else it is named after /proc/self/exe.
    return true;
  };
  if (is("supervise", 0)) {
    serve_as_supervisor(Fd(STDIN_FILENO));
  } else if (is("controller", 1)) {
    run_controller(Workspace(arguments[1]), Fd(STDIN_FILENO), arguments.back() == "--takeover");
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace sweepq

int main(int argc, char** argv) {
  using namespace sweepq;
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (run_internal_verb(arguments)) {
      return 0;
    }
    const ExitStatus status = run_command_line(arguments);
    finish_output();
    return static_cast<int>(status);
  } catch (const std::exception& error) {
    report_error(error.what());
    return static_cast<int>(ExitStatus::bad_input);
  }
}
