#include "targets/ssh/ssh_host.h"

#include "base/hash.h"
#include "base/json.h"

namespace sweepq {
namespace {

Path reading_file(const Workspace& workspace, const std::string& host) {
  return workspace.root() / "hosts" / to_hex(hash_bytes(host));
}

}  // namespace

std::vector<SshHost> listed_hosts(const std::string& target, const RemoteRules& rules) {
  std::vector<SshHost> hosts;
  hosts.reserve(rules.hosts.size());
  for (const std::string& destination : rules.hosts) {
    hosts.push_back({.name = (target + '/').append(destination), .destination = destination});
  }
  return hosts;
}

remote::Route route_to(const SshHost& host, const RemoteRules& rules, const Variables& variables) {
  remote::Route route{host.destination, host.options, rules.folder, variables};
  route.options.insert(route.options.end(), rules.ssh_options.begin(), rules.ssh_options.end());
  return route;
}

std::optional<HostReading> recall_reading(const Workspace& workspace, const std::string& host) {
  return parse_as<HostReading>(read_if_exists(reading_file(workspace, host)).value_or(""));
}

void remember_reading(const Workspace& workspace, const std::string& host,
                      const HostReading& reading) {
  const Path file = reading_file(workspace, host);
  try {
    make_one_folder(file.parent_path());
    replace_file(file, to_text(reading));
  } catch (const SystemError&) {
    return;  // The next `run` will ask the host itself.
  }
}

}  // namespace sweepq
