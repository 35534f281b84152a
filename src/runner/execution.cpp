#include "runner/execution.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/socket.h"
#include "base/text.h"
#include "runner/buckets.h"
#include "runner/container_run.h"
#include "runner/isolation/isolation.h"
#include "runner/loggers/logger_watch.h"
#include "runner/mounting.h"
#include "runner/srun_tasks.h"
#include "runner/staging.h"

namespace sweepq {
namespace {

/// As after a `resume` under `nice`. `run` itself never leaves work to such a controller.
void report_unmet_settings(const ProcessSettings& wanted, pid_t leader,
                           const Execution::Hooks& hooks) {
  if (out_of_reach(wanted, inherited_settings()).empty()) {
    return;
  }
  if (const auto unmet = out_of_reach(wanted, settings_of(leader)); !unmet.empty()) {
    const std::string message =
        "the controller may not give trials what they were submitted with: " + join(unmet, ", ");
    hooks.tell(message);
    if (hooks.warn) {
      hooks.warn(message);
    }
  }
}

/// Every bash reads the file that BASH_ENV names, which may well be a ~/.bashrc that picks GPUs or
/// changes folder. So it is read through one of ours, which puts back what is the trial's.
void guard_start_up_file(const AttemptRequest& request, const Claim& claim, Variables& variables) {
  const std::string theirs = variables.get("BASH_ENV").value_or("");
  if (theirs.empty()) {
    return;
  }
  std::string names = "PWD";
  for (const auto& [name, value] : request.variables) {
    names += ' ' + shell_quote(name);
  }
  const Path ours = attempt_dir_of(request) / ("start-up." + claim.token);
  // Bash takes the variable as if it stood in double quotes.
  replace_file(ours, fmt::format("sweepq_kept=$(declare -p {0} 2>/dev/null) || :\n"
                                 "[ ! -r \"{1}\" ] || . \"{1}\"\n"
                                 "eval \"$sweepq_kept\"\nbuiltin cd \"$PWD\"\n",
                                 names, theirs));
  std::string escaped = ours;
  RE2::GlobalReplace(&escaped, R"([$`\\])", R"(\\\0)");
  variables.set("BASH_ENV", escaped);
}

}  // namespace

Outcome Execution::run(int log, const Hooks& hooks) {
  for (bool has_told = false;; has_told = true) {
    try {
      return run_once(log, hooks);
    } catch (const SystemError& shortage) {
      if (!hooks.waits_out_shortage) {
        throw;
      }
      if (!has_told) {
        hooks.tell(std::string("waiting to start: ") + shortage.what());
      }
    }
    if (interruptions_.wait(1s)) {
      return interrupted();
    }
  }
}

Outcome Execution::run_once(int log, const Hooks& hooks) {
  /// What shells give for a command that could not be run.
  constexpr int could_not_start = 127;
  try {
    return prepare(hooks) ? start_and_watch(log, hooks) : interrupted();
  } catch (const std::runtime_error& error) {
    if (const auto* call = dynamic_cast<const SystemError*>(&error);
        call != nullptr && call->is_shortage() && !has_started_) {
      throw;
    }
    hooks.tell(error.what());
    return {.exit_code = could_not_start, .detail = error.what()};
  }
}

bool Execution::prepare(const Hooks& hooks) {
  for (const auto& [path, text] : request_.files) {
    if (read_if_exists(path) != text) {
      make_folder_and_parent(Path(path).parent_path());
      replace_file(path, text);
    }
  }
  const StagingHooks staging{.pause = [this](Duration time) { return !interruptions_.wait(time); },
                             .tell = hooks.tell,
                             .warn = hooks.warn};
  copies_ = stage_inputs(request_.stage, staging);
  mount_points_ = copies_ ? prepare_mounts(request_, staging) : std::nullopt;
  return mount_points_ && !folder_.stop_is_requested();
}

Outcome Execution::start_and_watch(int log, const Hooks& hooks) {
  LoggerWatch loggers(request_);
  Isolation isolation(request_, loggers);
  std::optional<ContainerRun> container;
  if (request_.container) {
    container.emplace(isolation.request(), claim_, interruptions_);
    if (interruptions_.cause()) {
      return interrupted();
    }
  }
  Uploader uploader(request_, log);
  Fd input;
  const pid_t leader = container ? container->start(log, input)
                                 : start_on_host(isolation.request(), log, input, hooks);
  has_started_ = true;
  if (hooks.started) {
    hooks.started(leader);
  }
  Outcome outcome =
      watch_command(leader, request_, claim_, folder_, interruptions_, std::move(input));
  if (container) {
    container->finish(outcome);
  }
  const auto& warn = hooks.warn ? hooks.warn : hooks.tell;
  std::ranges::for_each(loggers.finish(outcome), warn);
  std::ranges::for_each(isolation.finish(outcome), warn);
  for (const std::string& problem : uploader.finish()) {
    hooks.tell(problem);
    if (hooks.warn) {
      hooks.warn("trial " + short_name(request_.attempt.trial) + ": " + problem);
    }
    outcome.detail += (outcome.detail.empty() ? "" : "; ") + problem;
  }
  return outcome;
}

pid_t Execution::start_on_host(const AttemptRequest& request, int log, Fd& input,
                               const Hooks& hooks) const {
  ChildCommand command = command_of(request);
  command.variables.set(token_variable, claim_.token);
  guard_start_up_file(request, claim_, command.variables);
  add_task_prolog(request, claim_, command.variables);
  Fd its_input;
  if (request_.ends_with_its_input) {
    std::tie(input, its_input) = make_socket_pair();
  }
  const pid_t leader = spawn(command, {.input = its_input.get(), .output = log, .errors = log});
  report_unmet_settings(command.settings, leader, hooks);
  return leader;
}

void end_orphan(const Claim& claim, const AttemptRequest& request, Interruptions& interruptions) {
  if (request.container) {
    try {
      // The end of its input has asked it to end.
      ContainerRun(request, claim, interruptions).remove(request.grace);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): see below.
      // Without the engine, its processes can still be ended.
    }
  }
  end_survivors(claim, request.signal, request.grace, interruptions);
}

}  // namespace sweepq
