#include "targets/ssh/session.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include <fmt/format.h>

#include "base/child.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/socket.h"
#include "base/text.h"
#include "base/utf8.h"
#include "runner/tool.h"
#include "spec/secrets.h"

namespace sweepq::remote {
namespace {

constexpr const char* own_program = "/proc/self/exe";

/// Marks our lines among whatever the user's start-up files print.
constexpr std::string_view word_mark = "sweepq says: ";

/// The login shell may be csh or fish, which agree with sh on single quotes only if there is no
/// newline, backslash or exclamation mark in them. What varies comes through the standard input.
constexpr std::string_view bootstrap =
    R"sh(exec sh -c 'echo; echo "sweepq says: $(uname -sm)"; )sh"
    R"sh(IFS= read -r folder && read -r name size verb || exit; )sh"
    R"sh(cd && mkdir -p -- "$folder/bin" && cd -- "$folder" || exit; )sh"
    R"sh(test -x "bin/$name" || { part="bin/$name.$$"; : >"$part" && chmod 755 "$part" || exit; )sh"
    R"sh(test -x "$part" || { rm -f "$part"; echo "sweepq says: noexec"; exit 1; }; )sh"
    R"sh(unpack=cat; command -v gzip >/dev/null && unpack="gzip -d"; )sh"
    R"sh(echo "sweepq says: send $unpack"; read -r count && head -c "$count" | $unpack >"$part" && )sh"
    R"sh(test $(wc -c <"$part") = "$size" && mv "$part" "bin/$name" || )sh"
    R"sh({ rm -f "$part"; exit 1; }; }; )sh"
    R"sh(exec "$PWD/bin/$name" remote "$verb"')sh";

constexpr std::string_view other_platform_mark = "this sweepq runs only on";

/// A start-up file may wait for ever for an answer.
constexpr Duration longest_silence = 2min;

std::string own_platform() {
  utsname names{};
  ::uname(&names);
  return fmt::format("{} {}", std::data(names.sysname), std::data(names.machine));
}

std::string advice_on(const std::string& words, const std::string& destination) {
  const std::string login = "`ssh " + shell_quote(destination) + '`';
  if (words.find("Host key verification failed") != std::string::npos) {
    return "run " + login + " once, to check its key";
  }
  if (is_rejected_login(words)) {
    return login + " must work with no prompt: use a key, or keep a ControlMaster open";
  }
  if (words.find("shared libraries") != std::string::npos) {
    return "use the static build of sweepq";
  }
  return words.starts_with("ssh:") ? "check that " + login + " works" : "";
}

std::string gzipped(std::string bytes) {
  constexpr int with_gzip_header = 16;
  constexpr int usual_memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + with_gzip_header,
                   usual_memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(::deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  ::deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  ::deflateEnd(&stream);
  return packed;
}

/// Unlike `write`, it raises no SIGPIPE. If ssh has gone, the next read tells why.
void send_all(const Fd& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    bytes.remove_prefix(count < 0 ? bytes.size() : static_cast<std::size_t>(count));
  }
}

}  // namespace

ChildCommand ssh_command(const Route& route, const std::vector<std::string>& ours) {
  // Of two values for one setting ssh takes the first, so the user's come before ours.
  ChildCommand command{.argv = {"ssh"}, .variables = route.variables};
  command.argv.insert(command.argv.end(), route.options.begin(), route.options.end());
  command.argv.insert(command.argv.end(), ours.begin(), ours.end());
  for (const char* option : {"BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15",
                             "RequestTTY=no", "RemoteCommand=none", "ClearAllForwardings=yes"}) {
    command.argv.insert(command.argv.end(), {"-o", option});
  }
  command.argv.insert(command.argv.end(), {"--", reveal(route.destination, route.variables)});
  return command;
}

Session::Session(const Route& route, const std::vector<std::string>& sharing)
    : route_(route), errors_(::memfd_create("ssh-errors", MFD_CLOEXEC)) {
  Fd its_end;
  std::tie(socket_, its_end) = make_socket_pair();
  ChildCommand command = ssh_command(route, sharing);
  command.argv.emplace_back(bootstrap);
  ssh_ = spawn(command, {its_end.get(), its_end.get(), errors_.get()});
}

Session::~Session() {
  ::kill(-ssh_, SIGKILL);  // With its ProxyCommand.
  try {
    reap(ssh_);
  } catch (const SystemError&) {
    return;  // Then there is nothing left to wait for.
  }
}

void Session::start(std::string_view verb, const std::stop_token& stop, TransferMeter* copying) {
  const std::stop_callback on_stop(stop, [this] { cut(); });
  if (const std::string platform = await_word(); platform != own_platform()) {
    throw Error(fmt::format("it is {}, and {} {}", printable(platform), other_platform_mark,
                            own_platform()),
                "leave it out, or run sweepq from a machine of its kind");
  }
  static const std::string name = "sweepq-" + to_hex(hash_bytes(read_file(own_program)));
  send_all(socket_,
           fmt::format("{}\n{} {} {}\n", route_.folder, name, size_of_file(own_program), verb));
  const std::string word = await_word();
  if (word == "noexec") {
    throw Error(fmt::format("its disk lets no program run in {}", in_quotes(route_.folder)),
                "set the target's `folder` to a place that is not mounted noexec");
  }
  if (word.starts_with("send")) {
    TransferMeter unwatched;
    send_program(word.ends_with("gzip -d"), copying != nullptr ? *copying : unwatched);
    await_word();
  }
}

void Session::send_program(bool is_compressed, TransferMeter& meter) const {
  constexpr std::size_t piece = 65536;
  const std::string bytes =
      is_compressed ? gzipped(read_file(own_program)) : read_file(own_program);
  meter.total = std::ssize(bytes);
  send_all(socket_, fmt::format("{}\n", bytes.size()));
  for (std::size_t start = 0; start < bytes.size(); start += piece) {
    send_all(socket_, std::string_view(bytes).substr(start, piece));
    meter.bytes = static_cast<std::int64_t>(std::min(start + piece, bytes.size()));
  }
}

void Session::cut() const {
  ::shutdown(socket_.get(), SHUT_RDWR);
}

std::string Session::last_words() const {
  const std::string text =
      conceal(read_tail(fmt::format("/proc/self/fd/{}", errors_.get()), 2000), route_.variables);
  const std::string words = printable(last_words_of(text, " "));
  return Error(words.empty() ? "the connection was closed" : words,
               advice_on(words, route_.destination))
      .what();
}

/// Byte by byte, since what follows the last word is not ours to take.
std::string Session::await_word() const {
  std::string line;
  while (true) {
    pollfd watched{socket_.get(), POLLIN, 0};
    if (::poll(&watched, 1, static_cast<int>(Duration(longest_silence).count())) == 0) {
      throw Error("it does not answer", "check that its start-up files ask no questions");
    }
    char byte = 0;
    if (TEMP_FAILURE_RETRY(::recv(socket_.get(), &byte, 1, 0)) <= 0) {
      throw Error(last_words());
    }
    if (byte != '\n') {
      line += byte;
    } else if (line.starts_with(word_mark)) {
      return line.substr(word_mark.size());
    } else {
      line.clear();
    }
  }
}

Sharing plan_sharing(const Route& route, const Path& control_path) {
  if (run_command(ssh_command(route, {"-O", "check"}), 5s).succeeded()) {
    const std::vector<std::string> theirs{"-o", "ControlMaster=no"};
    return {theirs, theirs};
  }
  const std::string path = "ControlPath=" + control_path.native();
  return {{"-o", path, "-o", "ControlMaster=yes", "-o", "ControlPersist=no"},
          {"-o", path, "-o", "ControlMaster=no"}};
}

bool is_rejected_login(std::string_view problem) {
  return problem.find("Permission denied (") != std::string_view::npos;
}

bool is_other_platform(std::string_view problem) {
  return problem.find(other_platform_mark) != std::string_view::npos;
}

void announce_ready() {
  fmt::print("{}ready\n", word_mark);
  std::ignore = std::fflush(stdout);
}

}  // namespace sweepq::remote
