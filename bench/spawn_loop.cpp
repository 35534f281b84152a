// The floor for dispatch.py: runs /bin/true with a log file for each task, and records nothing.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

namespace {

bool start(int task) {
  const std::string log = std::to_string(task) + ".log";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0644);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  std::string program = "/bin/true";
  const std::array<char*, 2> arguments{program.data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0;
}

}  // namespace

/// Takes the number of tasks, and how many to run at once.
int main(int argc, char** argv) {
  if (argc != 3) {
    return 2;
  }
  const int tasks = std::stoi(argv[1]);
  const int at_once = std::stoi(argv[2]);
  for (int task = 0; task < tasks; ++task) {
    if (task >= at_once) {
      ::wait(nullptr);
    }
    if (!start(task)) {
      return 1;
    }
  }
  while (::wait(nullptr) > 0) {
  }
  return 0;
}
