#include "supervisor/conditions.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "attempt/folder.h"
#include "attempt/log_reader.h"
#include "attempt/metric_text.h"
#include "base/error.h"
#include "base/workspace.h"

namespace sweepq {
namespace {

bool log_matches(const Path& log, const std::string& pattern) {
  const auto compiled = compile_line_pattern(pattern);
  bool found = false;
  LogReader(log).read(/*is_complete=*/true, [&](std::string_view lines) {
    found = found || RE2::PartialMatch({lines.data(), lines.size()}, *compiled);
  });
  return found;
}

bool command_succeeds(const std::string& line, const AttemptRequest& request) {
  ChildCommand command = command_of(request);
  command.argv = {"bash", "-c", line};
  return run_command(command, 1min).succeeded();
}

}  // namespace

bool condition_holds(const Condition& condition, const AttemptRequest& request) {
  try {
    switch (condition.kind) {
      case Condition::Kind::log:
        return log_matches(
            AttemptFolder(Workspace(request.workspace).attempt_dir(request.attempt)).log(),
            condition.text);
      case Condition::Kind::file:
        return path_exists(Path(request.workdir) / condition.text);
      case Condition::Kind::command:
        return command_succeeds(condition.text, request);
    }
  } catch (const Error&) {
    return false;
  }
  return false;
}

bool shows_gpu_out_of_memory(const Path& log) {
  constexpr std::array signs{"CUDA out of memory",
                             "CUDA error: out of memory",
                             "CUDA_ERROR_OUT_OF_MEMORY",
                             "cudaErrorMemoryAllocation",
                             "cuda.OutOfMemoryError",
                             "CUBLAS_STATUS_ALLOC_FAILED",
                             "CUDNN_STATUS_ALLOC_FAILED",
                             "OOM when allocating tensor",
                             "RESOURCE_EXHAUSTED: Out of memory"};
  constexpr std::size_t tail_bytes = 65536;
  const std::string tail = read_tail(log, tail_bytes);
  return std::ranges::any_of(
      signs, [&](const char* sign) { return tail.find(sign) != std::string::npos; });
}

}  // namespace sweepq
