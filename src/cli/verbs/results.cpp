#include <algorithm>

#include <fmt/format.h>

#include "base/enum_names.h"
#include "base/text.h"
#include "cli/print/result_views.h"
#include "cli/verbs.h"
#include "client/client.h"
#include "client/fetch.h"
#include "results/selection.h"
#include "results/wording.h"
#include "submit/project.h"

namespace sweepq {
namespace {

Format format_of(const CommonOptions& common, const ResultsOptions& options) {
  constexpr auto formats = name_values<Format>("table", "csv", "markdown", "json");
  const std::string name = options.format.value_or(common.json ? "json" : "table");
  if (std::ranges::count(formats.names, name) == 0) {
    throw Error(
        {"--format"}, fmt::format("unknown format '{}'", name),
        suggest(name, std::vector<std::string>(formats.names.begin(), formats.names.end())));
  }
  if (common.json && name != "json") {
    throw Error({"--format"}, fmt::format("it asks for {}, and --json for JSON", name),
                "give only one");
  }
  return formats.parse(name);
}

}  // namespace

ExitStatus results_verb(const CommonOptions& common, ResultsOptions options) {
  const Format format = format_of(common, options);
  const Workspace workspace = find_project(common.workspace).workspace;
  Reader reader(workspace);
  StatusReply status = reader.ask(StatusRequest{});
  // In `results --group digits`, the word is the experiment's name and not the flag's value.
  if (options.names.empty() && options.group && options.group->size() == 1 &&
      std::ranges::count(names_of(status), options.group->front()) > 0) {
    options.names.swap(*options.group);
  }
  keep_named(status, options.names);

  QueryAnswer answer = run_query(fetch_results(reader, names_of(status)), options, workspace);
  if (status.experiments.empty() && format == Format::table) {
    say(no_experiments);
  } else if (options.group) {
    print_groups(answer.groups, format);
  } else {
    print_results(std::move(answer.sets), format, workspace);
  }
  if (answer.has_no_match) {
    say("no trial matches the filter");
  }
  std::ranges::for_each(answer.warnings, warn);
  return ExitStatus::ok;
}

}  // namespace sweepq
