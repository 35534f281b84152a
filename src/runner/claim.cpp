#include "runner/claim.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

namespace sweepq {

SWEEPQ_JSON_FIELDS(Claim, protocol, workspace, attempt, supervisor, token, taken, placement,
                   command)

std::string first_line(const Claim& claim) {
  return to_text(claim) + '\n';
}

std::string session_line(pid_t leader) {
  // /proc counts start times in ticks of this clock, and is far slower to ask.
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  const std::int64_t per_second = ::sysconf(_SC_CLK_TCK);
  const std::int64_t ticks = (now.tv_sec * per_second) + (now.tv_nsec * per_second / 1'000'000'000);
  return fmt::format("{} {}\n", leader, ticks);
}

std::optional<Claim> parse_claim(std::string_view text) {
  const auto lines = split(text, '\n');
  std::optional<Claim> claim = parse_as<Claim>(lines[0]);
  if (!claim || lines.size() < 3) {
    return claim;
  }
  if (const auto words = split(lines[1], ' '); words.size() == 2) {
    claim->session = static_cast<pid_t>(parse_integer(words[0]).value_or(0));
    claim->session_start_ticks = static_cast<std::uint64_t>(parse_integer(words[1]).value_or(0));
  }
  return claim;
}

std::string token_argument(const Claim& claim) {
  return fmt::format("{}={}", token_variable, claim.token);
}

std::vector<pid_t> find_survivors(const Claim& claim) {
  if (!is_of_this_boot(claim.supervisor)) {
    return {};
  }
  // A session's number is not given out again while it has members. So if a stranger has that
  // number, our session is over.
  const std::optional<ProcessStatus> leader = status_of(claim.session);
  const bool session_is_ours =
      claim.session > 0 && (!leader || leader->start_ticks <= claim.session_start_ticks);
  return find_family([&](const ProcessStatus& process) {
    if (process.start_ticks < claim.supervisor.start_ticks) {
      return false;
    }
    return (session_is_ours && process.session == claim.session) ||
           variable_of(process.pid, token_variable) == claim.token ||
           std::ranges::count(arguments_of(process.pid), token_argument(claim)) > 0;
  });
}

}  // namespace sweepq
