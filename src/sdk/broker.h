#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "submit/submit.h"

namespace sweepq::sdk {

/// What a broker was started with, and the parts of the command line that it borrows.
struct Frontend {
  std::optional<Path> workspace;
  bool take_over = false;
  const SubmitOptions& options;
  SubmitListener& listener;
  /// These two print as the verbs do, and return the exit status.
  std::function<int(const Project&, std::vector<StepSubmission>)> run_steps;
  std::function<int(std::vector<std::string> arguments)> run_command;
};

/// The body of `sweepq broker`. It serves the Python script on standard input: see protocol.h.
void run_broker(const Frontend& frontend);

/// In place of that, for a broker whose flags are bad. Returns false if no script is there to ask.
bool refuse_first_request(const std::string& problem);

}  // namespace sweepq::sdk
