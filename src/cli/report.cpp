#include "web/report.h"

#include <fcntl.h>

#include <algorithm>
#include <memory>

#include <fmt/format.h>

#include "base/json.h"
#include "base/units.h"
#include "cli/dashboard_verbs.h"
#include "cli/selection.h"
#include "cli/surroundings.h"
#include "cli/terminal.h"
#include "controller/client.h"
#include "web/simulation_dashboard.h"
#include "web/workspace_dashboard.h"

namespace sweepq {
namespace {

/// An experiment may be named after a file, so its name comes first.
bool names_a_simulation(const ReportOptions& options, const Workspace& workspace) {
  if (options.names.empty() || !path_exists(options.names.front())) {
    return false;
  }
  return std::ranges::count(names_of(Reader(workspace).ask(StatusRequest{})),
                            options.names.front()) == 0;
}

std::unique_ptr<web::Dashboard> dashboard_to_report(const ReportOptions& options,
                                                    const Surroundings& surroundings) {
  if (names_a_simulation(options, surroundings.workspace)) {
    if (options.top || options.logs) {
      throw Error({options.top ? "--top" : "--logs"}, "a simulation has no trials", "leave it out");
    }
    return web::simulation_dashboard(std::vector<Path>(options.names.begin(), options.names.end()));
  }
  surroundings.require_workspace();
  web::ReportScope scope{.experiments = options.names, .has_logs = options.logs};
  scope.most_rows = options.top.value_or(scope.most_rows);
  return web::still_dashboard(surroundings.workspace, scope);
}

}  // namespace

ExitStatus report_verb(const CommonOptions& common, const ReportOptions& options) {
  const Path output = options.output.value_or("report.html");
  if (output == "-" && common.json) {
    throw Error({"--output"}, "the page and --json would both go to stdout", "give a file");
  }
  const Surroundings surroundings = find_surroundings(common);
  const std::string html = web::make_report(*dashboard_to_report(options, surroundings),
                                            surroundings.workspace.project(), Variables::current());
  if (output == "-") {
    print(html);
    return ExitStatus::ok;
  }
  write_all(open_file(output, O_WRONLY | O_CREAT | O_TRUNC), html, output);
  say(fmt::format("wrote {} ({})", output.native(), format_size(std::ssize(html))));
  if (common.json) {
    print_line(to_text({{"path", output.native()}, {"bytes", html.size()}}));
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
