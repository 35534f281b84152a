// The library that trials get in LD_PRELOAD. It tells the supervisor of their file calls, and
// decides nothing. It may be called from a signal handler, or from inside malloc, and under any C
// library of any age. So it allocates nothing, and goes straight to the kernel.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "protocol.h"

namespace sweepq {
namespace {

using namespace std::string_view_literals;

/// A path as the `*at` calls take it.
struct Location {
  int folder = AT_FDCWD;
  const char* path = nullptr;
};

std::string_view take_word(std::string_view& text) {
  const std::size_t end = std::min(text.find(' '), text.size());
  std::string_view word = text;
  word.remove_suffix(text.size() - end);  // substr could throw, and we link no C++ library.
  text.remove_prefix(std::min(end + 1, text.size()));
  return word;
}

/// The parts of `file_calls_variable`.
struct Settings {
  Settings() {
    const char* text = ::getenv(file_calls_variable);  // NOLINT(*-mt-unsafe): as any library does.
    folder = text == nullptr ? "" : text;
    socket = take_word(folder);
    for (const char digit : take_word(folder)) {
      since = (since * 10) + (digit - '0');
    }
  }

  std::string_view socket;
  std::int64_t since = 0;
  std::string_view folder;
};

template <class... Arguments>
int kernel(long number, Arguments... arguments) {
  return static_cast<int>(::syscall(number, arguments...));
}

/// Paths that each end with a NUL, after an `Access` if it is a request.
class Message {
 public:
  void add(std::string_view text) {
    for (const char c : text) {
      if (size_ < bytes_.size()) {
        bytes_[size_++] = c;
      }
    }
  }

  void add_absolute(Location file) {
    if (*file.path != '/') {
      add_path_of(file.folder);
      add("/");
    }
    add(file.path);
    add("\0"sv);
  }

  /// Sends this, and becomes the answer.
  bool exchange(int socket) {
    return size_ < bytes_.size() &&
           TEMP_FAILURE_RETRY(::send(socket, bytes_.data(), size_, MSG_NOSIGNAL)) > 0 &&
           TEMP_FAILURE_RETRY(::read(socket, bytes_.data(), bytes_.size())) > 0;
  }

  const char* text() const { return bytes_.data(); }

 private:
  void add_path_of(int folder) {
    char* const end = bytes_.data() + size_;
    int length = 0;
    if (folder == AT_FDCWD) {
      length = kernel(SYS_getcwd, end, bytes_.size() - size_) - 1;
    } else {
      std::array<char, 32> link{};
      ::snprintf(link.data(), link.size(), "/proc/self/fd/%d", folder);
      length = kernel(SYS_readlinkat, AT_FDCWD, link.data(), end, bytes_.size() - size_);
    }
    size_ = length > 0 ? size_ + length : bytes_.size();
  }

  std::array<char, PATH_MAX> bytes_;
  std::size_t size_ = 0;
};

/// Negative if the supervisor is out of reach, as on another node.
int connect_to_supervisor(std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::size_t length = 1;
  for (; length <= name.size() && length < sizeof address.sun_path; ++length) {
    address.sun_path[length] = name[length - 1];
  }
  // A program may count on its file getting the lowest free number.
  const int lowest = kernel(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  const int socket = kernel(SYS_fcntl, lowest, F_DUPFD_CLOEXEC, lowest + 1);
  ::close(lowest);

  // Anyone may take the name once the supervisor has gone.
  ucred peer{};
  socklen_t size = sizeof peer;
  if (TEMP_FAILURE_RETRY(
          kernel(SYS_connect, socket, &address, offsetof(sockaddr_un, sun_path) + length)) == 0 &&
      ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == ::geteuid()) {
    return socket;
  }
  ::close(socket);
  return -1;
}

/// The supervisor's answer about one call. Other trials keep off those files while this lives.
class Permission {
 public:
  Permission(Access access, Location file, Location other = {}) : file_(file), other_(other) {
    const int error = errno;
    const char code = static_cast<char>(access);
    message_.add({&code, 1});
    message_.add_absolute(file);
    if (other.path != nullptr) {
      message_.add_absolute(other);
    }
    socket_ = connect_to_supervisor(Settings().socket);
    if (socket_ >= 0 && message_.exchange(socket_)) {
      const std::string_view first = message_.text();
      redirect(file_, message_.text());
      if (other.path != nullptr) {
        redirect(other_, message_.text() + first.size() + 1);
      }
    }
    errno = error;
  }
  Permission(const Permission&) = delete;
  Permission& operator=(const Permission&) = delete;

  ~Permission() {
    const int error = errno;
    ::shutdown(socket_, SHUT_WR);
    char nothing = 0;
    TEMP_FAILURE_RETRY(::read(socket_, &nothing, 1));  // Until the supervisor has seen the result.
    ::close(socket_);
    errno = error;
  }

  Location file() const { return file_; }
  Location other() const { return other_; }

 private:
  static void redirect(Location& location, const char* path) {
    if (*path != '\0') {
      location = {AT_FDCWD, path};
    }
  }

  Location file_;
  Location other_;
  int socket_ = -1;
  Message message_;
};

bool belongs_to_a_program(std::string_view path) {
  for (const std::string_view start : {"/dev/", "/proc/", "/sys/", "/etc/", "/usr/"}) {
    if (path.starts_with(start)) {
      return true;
    }
  }
  for (; !path.empty(); path.remove_prefix(1)) {
    if (path.starts_with("/lib/") || path.starts_with("/bin/")) {
      return true;
    }
  }
  return false;
}

/// A quick first cut. The supervisor makes the real one.
bool may_matter(Location file) {
  const std::string_view path = file.path == nullptr ? "" : file.path;
  if (path.empty() || path.ends_with(".py") || path.ends_with(".pyc")) {
    return false;
  }
  const Settings settings;
  return !settings.socket.empty() &&
         (path.front() != '/' || path.starts_with(settings.folder) || !belongs_to_a_program(path));
}

/// Reading a data set must cost nothing. So we ask about files that have changed during the
/// attempt, and of the others only about the first few with each beginning and ending.
bool is_worth_asking(std::string_view path, std::int64_t modified) {
  constexpr std::int64_t clock_skew = 60;
  constexpr std::uint8_t most_of_a_kind = 64;
  static std::array<std::atomic<std::uint8_t>, 251> asked{};

  const Settings settings;
  // A Trainer that resumes copies the history in that file, which is then not this attempt's.
  if (modified + clock_skew >= settings.since || path.ends_with("trainer_state.json")) {
    return true;
  }
  if (path.starts_with(settings.folder)) {
    path.remove_prefix(settings.folder.size());
  }
  std::size_t kind = 0;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if ((i < 8 || i + 3 >= path.size()) && (path[i] < '0' || path[i] > '9')) {
      kind = (kind * 31) + path[i];
    }
  }
  std::atomic<std::uint8_t>& count = asked[kind % asked.size()];
  if (count >= most_of_a_kind) {
    return false;
  }
  ++count;
  return true;
}

/// Makes a call that changes a file.
template <class Call>
int change(Access access, Location file, const Call& call) {
  return may_matter(file) ? call(Permission(access, file).file()) : call(file);
}

/// Makes a call that only looks, and asks afterwards: if the file is still ours then, it was ours
/// when we looked. `modified` takes the result of a call that succeeded, and `undo` likewise.
template <class Call, class Modified, class Undo>
int look(Access access, Location file, const Call& call, const Modified& modified,
         const Undo& undo) {
  const int result = call(file);
  if ((result < 0 && errno != ENOENT) || !may_matter(file) ||
      !is_worth_asking(file.path, result < 0 ? 0 : modified(result))) {
    return result;
  }
  const Permission permission(access, file);
  if (permission.file().path == file.path) {
    return result;
  }
  if (result >= 0) {
    undo(result);
  }
  return call(permission.file());
}

int open_at(Location file, int flags, mode_t mode) {
  const auto call = [&](Location at) {
    return kernel(SYS_openat, at.folder, at.path, flags, mode);
  };
  if ((flags & O_DIRECTORY) != 0) {
    return call(file);
  }
  if ((flags & O_EXCL) != 0) {
    return change(Access::create, file, call);
  }
  if ((flags & O_ACCMODE) != O_RDONLY) {
    return change((flags & O_TRUNC) != 0 ? Access::write : Access::update, file, call);
  }
  const auto modified = [](int descriptor) {
    struct stat status{};
    kernel(SYS_fstat, descriptor, &status);
    return status.st_mtime;
  };
  return look(Access::read, file, call, modified, ::close);
}

int stat_at(Location file, struct stat* status, int flags) {
  return look(
      (flags & AT_SYMLINK_NOFOLLOW) != 0 ? Access::lstat : Access::stat, file,
      [&](Location at) { return kernel(SYS_newfstatat, at.folder, at.path, status, flags); },
      [&](int) { return S_ISDIR(status->st_mode) ? 0 : status->st_mtime; }, [](int) {});
}

int remove_at(Location file, int flags) {
  return change(Access::remove, file,
                [&](Location at) { return kernel(SYS_unlinkat, at.folder, at.path, flags); });
}

int make_folder_at(Location folder, mode_t mode) {
  return change(Access::make_folder, folder,
                [&](Location at) { return kernel(SYS_mkdirat, at.folder, at.path, mode); });
}

int rename_at(Location from, Location to, unsigned flags) {
  const auto call = [flags](Location source, Location target) {
    return kernel(flags == 0 ? SYS_renameat : SYS_renameat2, source.folder, source.path,
                  target.folder, target.path, flags);
  };
  if (from.path == nullptr || to.path == nullptr || (!may_matter(from) && !may_matter(to))) {
    return call(from, to);
  }
  const Permission permission(Access::rename, from, to);
  return call(permission.file(), permission.other());
}

/// The flags of open(2) for a mode of fopen(3).
int flags_for(std::string_view mode) {
  int flags = mode.starts_with('r') ? O_RDONLY : O_WRONLY | O_CREAT;
  for (const char letter : mode) {
    switch (letter) {
      case 'w':
        flags |= O_TRUNC;
        break;
      case 'a':
        flags |= O_APPEND;
        break;
      case '+':
        flags = (flags & ~O_ACCMODE) | O_RDWR;
        break;
      case 'x':
        flags |= O_EXCL;
        break;
      case 'e':
        flags |= O_CLOEXEC;
        break;
      case ',':
        return flags;
      default:
        break;
    }
  }
  return flags;
}

}  // namespace

// Each function stands in for the C library's of that name. Their own names differ from it, so that
// they do not clash with the declarations in its headers.
#define STANDS_IN_FOR(symbol) __asm__(symbol) __attribute__((visibility("default")))
#define ALSO(symbol, original) __asm__(".globl " symbol "\n.set " symbol ", " original)

// NOLINTBEGIN(misc-use-internal-linkage): the dynamic linker finds them.

// The mode is a variable argument, which is passed like any other on the machines that we run on.
int our_open(const char* path, int flags, mode_t mode) STANDS_IN_FOR("open");
int our_open(const char* path, int flags, mode_t mode) {
  return open_at({.path = path}, flags, mode);
}
ALSO("open64", "open");
ALSO("__open_2", "open");
ALSO("__open64_2", "open");

int our_openat(int folder, const char* path, int flags, mode_t mode) STANDS_IN_FOR("openat");
int our_openat(int folder, const char* path, int flags, mode_t mode) {
  return open_at({folder, path}, flags, mode);
}
ALSO("openat64", "openat");
ALSO("__openat_2", "openat");
ALSO("__openat64_2", "openat");

int our_creat(const char* path, mode_t mode) STANDS_IN_FOR("creat");
int our_creat(const char* path, mode_t mode) {
  return open_at({.path = path}, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
ALSO("creat64", "creat");

FILE* our_fopen(const char* path, const char* mode) STANDS_IN_FOR("fopen");
FILE* our_fopen(const char* path, const char* mode) {
  if (*mode != 'r' && *mode != 'w' && *mode != 'a') {
    errno = EINVAL;
    return nullptr;
  }
  const int flags = flags_for(mode);
  const int descriptor = open_at({.path = path}, flags, 0666);
  if (descriptor < 0) {
    return nullptr;
  }
  if ((flags & O_APPEND) != 0 && (flags & O_ACCMODE) == O_WRONLY) {
    kernel(SYS_lseek, descriptor, 0L, SEEK_END);  // So that ftell gives the size, as after fopen.
  }
  FILE* const stream = ::fdopen(descriptor, mode);
  if (stream == nullptr) {
    ::close(descriptor);
  }
  return stream;
}
ALSO("fopen64", "fopen");

int our_stat(const char* path, struct stat* status) STANDS_IN_FOR("stat");
int our_stat(const char* path, struct stat* status) {
  return stat_at({.path = path}, status, 0);
}
ALSO("stat64", "stat");

// Programs that were built for glibc before 2.33, as conda's are, call this one.
int our_xstat(int version, const char* path, struct stat* status) STANDS_IN_FOR("__xstat");
int our_xstat(int /*version*/, const char* path, struct stat* status) {
  return stat_at({.path = path}, status, 0);
}
ALSO("__xstat64", "__xstat");

// `cp` checks that the file which it opens is the one that this call saw.
int our_fstatat(int folder, const char* path, struct stat* status, int flags)
    STANDS_IN_FOR("fstatat");
int our_fstatat(int folder, const char* path, struct stat* status, int flags) {
  return stat_at({folder, path}, status, flags);
}
ALSO("fstatat64", "fstatat");

int our_rename(const char* from, const char* to) STANDS_IN_FOR("rename");
int our_rename(const char* from, const char* to) {
  return rename_at({.path = from}, {.path = to}, 0);
}

int our_renameat(int source, const char* from, int target, const char* to)
    STANDS_IN_FOR("renameat");
int our_renameat(int source, const char* from, int target, const char* to) {
  return rename_at({source, from}, {target, to}, 0);
}

int our_renameat2(int source, const char* from, int target, const char* to, unsigned flags)
    STANDS_IN_FOR("renameat2");
int our_renameat2(int source, const char* from, int target, const char* to, unsigned flags) {
  return rename_at({source, from}, {target, to}, flags);
}

int our_unlink(const char* path) STANDS_IN_FOR("unlink");
int our_unlink(const char* path) {
  return remove_at({.path = path}, 0);
}

int our_unlinkat(int folder, const char* path, int flags) STANDS_IN_FOR("unlinkat");
int our_unlinkat(int folder, const char* path, int flags) {
  return remove_at({folder, path}, flags);
}

int our_remove(const char* path) STANDS_IN_FOR("remove");
int our_remove(const char* path) {
  const int result = remove_at({.path = path}, 0);
  return result < 0 && errno == EISDIR ? remove_at({.path = path}, AT_REMOVEDIR) : result;
}

int our_mkdir(const char* path, mode_t mode) STANDS_IN_FOR("mkdir");
int our_mkdir(const char* path, mode_t mode) {
  return make_folder_at({.path = path}, mode);
}

int our_mkdirat(int folder, const char* path, mode_t mode) STANDS_IN_FOR("mkdirat");
int our_mkdirat(int folder, const char* path, mode_t mode) {
  return make_folder_at({folder, path}, mode);
}

// A program that was built with AddressSanitizer would refuse to start with us before it.
const char* our_asan_options() STANDS_IN_FOR("__asan_default_options");
const char* our_asan_options() {
  return "verify_asan_link_order=0";
}

// NOLINTEND(misc-use-internal-linkage)

}  // namespace sweepq
