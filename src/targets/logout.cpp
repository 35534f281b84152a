#include "targets/logout.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace sweepq {
namespace {

/// The last value that logind's files give a setting.
std::optional<std::string> logind_setting(const Path& root, std::string_view name) {
  std::vector<Path> files = match_glob(root, "etc/systemd/logind.conf.d/*.conf");
  files.insert(files.begin(), root / "etc/systemd/logind.conf");
  std::optional<std::string> value;
  for (const Path& file : files) {
    const std::string text = read_if_exists(file).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (const auto sides = split(line, '='); sides.size() == 2 && trim(sides[0]) == name) {
        value = trim(sides[1]);
      }
    }
  }
  return value;
}

bool kills_session_of(const std::string& user, const Path& root) {
  const auto lists_user = [&](const std::string& users) {
    return std::ranges::count(split(users, ' '), user) > 0;
  };
  if (lists_user(logind_setting(root, "KillExcludeUsers").value_or("root"))) {
    return false;
  }
  if (const std::string only = logind_setting(root, "KillOnlyUsers").value_or(""); !only.empty()) {
    return lists_user(only);
  }
  const std::string kills = to_lower(logind_setting(root, "KillUserProcesses").value_or("no"));
  return kills == "yes" || kills == "true" || kills == "on" || kills == "1";
}

}  // namespace

std::optional<std::string> logout_warning(const Path& root, const Variables& variables) {
  try {
    const std::string cgroup = read_if_exists(root / "proc/self/cgroup").value_or("");
    const std::string user = variables.get("USER").value_or("");
    if (cgroup.find("/session-") != std::string::npos && kills_session_of(user, root)) {
      return "this host kills your processes when you log out; to keep the trials, run `loginctl "
             "enable-linger` once and start with `systemd-run --user --scope sweepq run ...`";
    }
    // Every desktop terminal is under the user's manager, so this is only worth saying over SSH.
    if (cgroup.find("/user@") != std::string::npos && variables.get("SSH_CONNECTION") &&
        !path_exists(root / "var/lib/systemd/linger" / user)) {
      return "systemd will end the trials when your last session closes; run `loginctl "
             "enable-linger` once";
    }
  } catch (const SystemError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace sweepq
