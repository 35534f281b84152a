#include "base/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace sweepq {
namespace {

/// All that a child needs between `vfork` and `exec`, when it shares our memory and so may make
/// nothing but system calls.
struct ChildSetup {
  const char* program = nullptr;
  char* const* argv = nullptr;
  char* const* variables = nullptr;
  const char* workdir = nullptr;
  std::array<int, 3> streams{};
  const ProcessSettings* wanted = nullptr;
  const ProcessSettings* held = nullptr;
  /// Written by a child that fails.
  volatile int error = 0;
};

[[noreturn]] void become(ChildSetup& setup) {
  bool is_ready = ::setsid() >= 0 && (*setup.workdir == '\0' || ::chdir(setup.workdir) == 0);
  for (int stream = 0; is_ready && stream < std::ssize(setup.streams); ++stream) {
    is_ready = ::dup2(setup.streams[stream], stream) >= 0;
  }
  apply_settings(*setup.wanted, *setup.held);
  sigset_t none;
  ::sigemptyset(&none);
  if (is_ready && ::pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0) {
    ::execve(setup.program, setup.argv, setup.variables);
  }
  setup.error = errno;
  ::_exit(127);
}

/// glibc's posix_spawn costs a system call for each signal, in case it has a handler. We have none.
[[gnu::noinline]] pid_t start_child(ChildSetup& setup) {
  const pid_t child = ::vfork();  // NOLINT(*-vfork, *-unsafe-functions): see above.
  if (child == 0) {
    become(setup);  // NOLINT(*-Vfork): it only makes system calls.
  }
  return child;
}

int or_null_device(int descriptor) {
  static const Fd null_device = open_file("/dev/null", O_RDWR);
  return descriptor >= 0 ? descriptor : null_device.get();
}

std::vector<char*> as_c_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) {
    pointers.push_back(const_cast<char*>(string.c_str()));  // NOLINT(*-const-cast): only read.
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool is_executable_file(const Path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

/// A pipe from a child, and what has come through it.
struct Capture {
  Capture() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw SystemError("create a pipe");
    }
    reader = Fd(ends[0]);
    writer = Fd(ends[1]);
  }

  void read() {
    constexpr std::size_t most_kept = 64U << 20U;
    const std::string chunk = read_some(reader, most_kept);
    if (chunk.empty()) {
      reader.close();
    } else if (text.size() < most_kept) {
      text += chunk;
    }
  }

  Fd reader;
  Fd writer;
  std::string text;
};

/// False if nothing came within `patience`.
bool read_either(Capture& first, Capture& second, Duration patience) {
  std::array pipes{pollfd{first.reader.get(), POLLIN, 0}, pollfd{second.reader.get(), POLLIN, 0}};
  if (::poll(pipes.data(), pipes.size(), static_cast<int>(patience.count())) <= 0) {
    return false;
  }
  if (pipes[0].revents != 0) {
    first.read();
  }
  if (pipes[1].revents != 0) {
    second.read();
  }
  return true;
}

Finished run_to_end(const ChildCommand& command, Duration time_limit) {
  Capture output;
  Capture errors;
  const pid_t child =
      spawn(command, {.output = output.writer.get(), .errors = errors.writer.get()});
  output.writer.close();
  errors.writer.close();

  // The pipes do not tell when the child ends: a daemon that it started may keep them open.
  std::optional<int> exit_code;
  const Stopwatch stopwatch;
  while (stopwatch.elapsed() < time_limit) {
    const bool pipes_open = output.reader || errors.reader;
    const bool read_more = read_either(output, errors, pipes_open ? 50ms : 0ms);
    if (exit_code && !read_more) {
      break;
    }
    if (int status = 0; !exit_code && ::waitpid(child, &status, WNOHANG) == child) {
      exit_code = exit_code_of(status);
    } else if (!pipes_open) {
      ::poll(nullptr, 0, 1);
    }
  }
  if (!exit_code) {
    ::kill(-child, SIGKILL);
    // One that is stuck in the kernel, as nvidia-smi is on a hung GPU, does not die of that.
    std::thread([child] { ::waitpid(child, nullptr, 0); }).detach();
  }
  return {exit_code, std::move(output.text), std::move(errors.text)};
}

}  // namespace

ChildCommand self_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "sweepq");
  ChildCommand command{.argv = std::move(arguments), .workdir = "/", .program = "/proc/self/exe"};
  // It gets none of the user's variables but this one, on which all our processes must agree.
  constexpr const char* claims = "SWEEPQ_CLAIMS_DIR";
  if (const std::optional<std::string> folder = variable(claims)) {
    command.variables.set(claims, fs::absolute(*folder).native());
  }
  // By default malloc keeps only seven free blocks of each size at hand, and one launch needs more.
  command.variables.set("GLIBC_TUNABLES", "glibc.malloc.tcache_count=128");
  return command;
}

ChildCommand with_submitters_settings(ChildCommand command) {
  command.settings = settings_in(command.variables);
  command.variables.unset(settings_variable);
  // Under sshd, a `bash -c` that takes itself for the outermost shell reads ~/.bashrc, which would
  // undo our variables and our working folder.
  if (parse_integer(command.variables.get("SHLVL").value_or("")) < 1) {
    command.variables.set("SHLVL", "1");
  }
  return command;
}

std::optional<Path> find_program(const ChildCommand& command) {
  if (!command.program.empty()) {
    return command.program;
  }
  const std::string& name = command.argv.at(0);
  if (name.find('/') != std::string::npos) {
    return command.workdir / name;
  }
  const std::string path = command.variables.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split(path, ':')) {
    if (Path candidate = command.workdir / folder / name; is_executable_file(candidate)) {
      return candidate;
    }
  }
  return std::nullopt;
}

pid_t spawn(const ChildCommand& command, Streams streams) {
  const std::optional<Path> program = find_program(command);
  if (!program) {
    throw Error("cannot run " + shell_quote(command.argv[0]) + ": it is not on PATH",
                "install it, or give its path");
  }
  const std::vector<char*> argv = as_c_array(command.argv);
  const std::vector<char*> variables = as_c_array(command.variables.entries());
  ChildSetup setup{program->c_str(),
                   argv.data(),
                   variables.data(),
                   command.workdir.c_str(),
                   {or_null_device(streams.input), or_null_device(streams.output),
                    or_null_device(streams.errors)},
                   &command.settings,
                   &inherited_settings()};
  const pid_t child = start_child(setup);
  const int error = child < 0 ? errno : setup.error;
  if (error == 0) {
    return child;
  }
  if (child > 0) {
    reap(child);
  }
  if (!command.workdir.empty() && ::access(command.workdir.c_str(), X_OK) != 0) {
    throw SystemError("enter the folder " + command.workdir.string());
  }
  throw SystemError("run " + shell_quote(command.argv[0]), error);
}

int reap(pid_t child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0) {
    throw SystemError("wait for a child process");
  }
  return exit_code_of(status);
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Finished run_command(const ChildCommand& command, Duration time_limit) {
  for (const Stopwatch waited;; std::this_thread::sleep_for(100ms)) {
    try {
      return run_to_end(command, time_limit);
    } catch (const SystemError& error) {
      if (!error.is_shortage() || waited.elapsed() > time_limit) {
        throw;
      }
    }
  }
}

}  // namespace sweepq
