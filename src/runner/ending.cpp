#include "runner/ending.h"

#include <algorithm>
#include <csignal>

#include "runner/deadlines.h"
#include "runner/fallback.h"
#include "runner/polling.h"
#include "runner/signaller.h"
#include "runner/srun_tasks.h"

namespace sweepq {
namespace {

/// Returns those that are left when the grace is over. Wrappers wait for as long as `messenger`
/// runs.
std::vector<pid_t> signal_until_gone(const Finder& find, int signal, Grace& grace,
                                     std::optional<pid_t> messenger = std::nullopt,
                                     const Signaller::Kill& kill = ::kill) {
  Signaller signaller(signal, kill);
  std::vector<pid_t> pids = find();
  for (; !pids.empty() && !is_time_to_kill(signal, grace.length(), grace.waited()); pids = find()) {
    signaller.advance(ProcessTree(pids), grace.waited(), messenger && status_of(*messenger));
    grace.pause();
  }
  return pids;
}

void kill_until_gone(const Finder& find, Grace& grace) {
  for (std::vector<pid_t> pids = find(); !pids.empty(); pids = find()) {
    for (const pid_t pid : pids) {
      ::kill(pid, SIGKILL);
    }
    grace.pause(10ms);
  }
}

/// Gives up on a process that is stuck in a system call.
void suspend(pid_t pid) {
  ::kill(pid, SIGSTOP);
  holds_within(250ms, [pid] {
    const std::optional<ProcessStatus> status = status_of(pid);
    return !status || status->is_suspended || status->has_ended;
  });
}

std::vector<Path> files_written_by(const std::vector<pid_t>& pids) {
  std::vector<Path> files;
  for (const pid_t pid : pids) {
    std::ranges::move(files_open_for_writing(pid), std::back_inserter(files));
  }
  return files;
}

/// The container's first process has the token only as an argument, so it is not among them.
std::vector<pid_t> find_in_container(const Claim& claim) {
  return find_family([&](const ProcessStatus& process) {
    return process.start_ticks >= claim.supervisor.start_ticks &&
           variable_of(process.pid, token_variable) == claim.token;
  });
}

}  // namespace

void Grace::pause(Duration longest) {
  interruptions_.wait(std::min(10ms + waited() / 10, longest));
}

void end_processes(const Finder& find, int signal, Grace grace) {
  signal_until_gone(find, signal, grace);
  kill_until_gone(find, grace);
}

CommandEnding::CommandEnding(Children& children, const AttemptRequest& request, const Claim& claim,
                             const AttemptFolder& folder, Interruptions& interruptions)
    : children_(children),
      request_(request),
      claim_(claim),
      folder_(folder),
      interruptions_(interruptions),
      grace_(request.grace, interruptions),
      saves_(request, claim.taken, wall_time()) {}

void CommandEnding::let_save_finish() {
  while (should_wait_for_save(find())) {
    grace_.pause(saves_.period());
  }
}

bool CommandEnding::hold() {
  // The controller may have died.
  constexpr Duration longest_hold = 5s;
  std::vector<pid_t> pids = find();
  for (; should_wait_for_save(pids); pids = find()) {
    grace_.pause(saves_.period());
    if (!interruptions_.is_hold_wanted()) {
      return false;
    }
  }
  // Those that an ending would signal first, since it continues them.
  std::vector<pid_t> held;
  Signaller(request_.signal, [&](pid_t pid, int signal) {
    if (signal == request_.signal && ::kill(pid, SIGSTOP) == 0) {
      held.push_back(pid);
    }
  }).advance(ProcessTree(pids), 0ms);
  for (const Stopwatch waited; interruptions_.is_hold_wanted() && !held.empty() &&
                               children_.reap() && waited.elapsed() < longest_hold;) {
    interruptions_.wait(longest_hold - waited.elapsed());
  }
  interruptions_.give_up_hold();
  if (interruptions_.cause() == Cause::stop && !held.empty()) {
    return true;
  }
  for (const pid_t pid : held) {
    ::kill(pid, SIGCONT);
  }
  return false;
}

bool CommandEnding::should_wait_for_save(const std::vector<pid_t>& pids) {
  if (pids.empty() || children_.exit_code() ||
      is_time_to_kill(request_.signal, request_.grace, grace_.waited())) {
    return false;
  }
  const bool is_saving = saves_.is_saving(files_written_by(pids), grace_.waited());
  const bool has_handler = Signaller(request_.signal).has_program(ProcessTree(pids));
  return (is_saving || saves_.is_about_to_save(grace_.waited(), has_handler)) &&
         can_wait_for_save(request_.signal, request_.grace, grace_.waited(), has_handler);
}

void CommandEnding::finish(Fd input, Outcome& outcome) {
  const Finder find_ours = [this] { return find(); };
  if (const std::optional<pid_t> srun = find_srun(find())) {
    messenger_ = signal_tasks_elsewhere(claim_, *srun, request_.signal, grace_.left());
  }
  const auto send = [this](pid_t pid, int signal) {
    if (signal == request_.signal) {
      suspend_between_saves(pid);
    }
    ::kill(pid, signal);
  };
  const std::vector<pid_t> left =
      signal_until_gone(find_ours, request_.signal, grace_, messenger_, send);
  const std::set<Path> cut_off =
      left.empty() ? std::set<Path>() : saves_.unfinished(files_written_by(left), grace_.waited());
  kill_until_gone(find_ours, grace_);
  input.close();
  while (children_.reap() && grace_.left() > 0ms) {
    grace_.pause();
  }
  kill_until_gone([this] { return children_.find_all(); }, grace_);
  for (const Path& checkpoint : cut_off) {
    set_aside(checkpoint, "was still being saved when `grace` ran out", request_, folder_, outcome);
  }
}

void CommandEnding::suspend_between_saves(pid_t pid) {
  while (can_wait_for_save(request_.signal, request_.grace, grace_.waited(), true)) {
    suspend(pid);
    const std::vector<Path> files = files_open_for_writing(pid);
    // The save that a handler makes may need this process to have the signal too.
    const bool is_saving = has_signalled_handler_ ? saves_.is_within_file(files, grace_.waited())
                                                  : saves_.is_saving(files, grace_.waited());
    if (!is_saving) {
      break;
    }
    ::kill(pid, SIGCONT);
    grace_.pause(saves_.period());
  }
  has_signalled_handler_ |= status_of(pid).value_or(ProcessStatus{}).handles(request_.signal);
}

std::vector<pid_t> CommandEnding::find() {
  std::vector<pid_t> pids = children_.find_all();
  if (request_.ends_with_its_input) {
    return request_.container ? find_in_container(claim_) : std::vector<pid_t>();
  }
  std::erase(pids, messenger_.value_or(0));
  const std::optional<pid_t> srun = find_srun(pids);
  if (!srun) {
    return pids;
  }
  std::vector<pid_t> with_tasks;
  std::ranges::set_union(pids, find_tasks_here(claim_, *srun), std::back_inserter(with_tasks));
  return with_tasks;
}

}  // namespace sweepq
