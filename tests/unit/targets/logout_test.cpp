#include "targets/logout.h"

#include <gtest/gtest.h>

#include "support/scratch_folder.h"

namespace sweepq {
namespace {

bool warns(const ScratchFolder& root, const std::string& user, bool is_over_ssh = false) {
  Variables variables;
  variables.set("USER", user);
  if (is_over_ssh) {
    variables.set("SSH_CONNECTION", "somewhere");
  }
  return logout_warning(root.path(), variables).has_value();
}

TEST(LogoutWarning, FollowsLogindsLastWord) {
  const ScratchFolder root;
  EXPECT_FALSE(warns(root, "ada"));
  root.write("proc/self/cgroup", "0::/user.slice/user-1000.slice/session-3.scope\n");
  root.write("etc/systemd/logind.conf", "[Login]\n#KillUserProcesses=yes\n");
  EXPECT_FALSE(warns(root, "ada"));
  root.write("etc/systemd/logind.conf.d/10-kill.conf", "[Login]\nKillUserProcesses = yes\n");
  EXPECT_TRUE(warns(root, "ada"));
  EXPECT_FALSE(warns(root, "root"));
  root.write("etc/systemd/logind.conf.d/20-only.conf", "[Login]\nKillOnlyUsers=bob eve\n");
  EXPECT_FALSE(warns(root, "ada"));
  EXPECT_TRUE(warns(root, "eve"));
}

TEST(LogoutWarning, AsksForLingeringOnlyOverSsh) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/user.slice/user-1000.slice/user@1000.service/app.slice\n");
  EXPECT_FALSE(warns(root, "ada"));
  EXPECT_TRUE(warns(root, "ada", /*is_over_ssh=*/true));
  root.write("var/lib/systemd/linger/ada", "");
  EXPECT_FALSE(warns(root, "ada", /*is_over_ssh=*/true));
}

}  // namespace
}  // namespace sweepq
