#include <fmt/format.h>

#include "base/json.h"
#include "base/utf8.h"
#include "cli/print/result_views.h"
#include "cli/verbs.h"
#include "client/client.h"
#include "results/wording.h"
#include "runner/trial_metrics.h"
#include "submit/project.h"

namespace sweepq {
namespace {

void print_found_series_as_json(const std::vector<FoundSeries>& all) {
  JsonArrayPrinter array;
  for (const FoundSeries& one : all) {
    array.add(to_text({{"name", one.name},
                       {"source", one.source},
                       {"reports", one.reports},
                       {"last", one.last.value},
                       {"at", one.last.step ? Json{{one.counter, *one.last.step}} : Json()},
                       {"example", one.example}}));
  }
  array.finish();
}

void print_found_series(const std::vector<FoundSeries>& all) {
  constexpr std::size_t widest_example = 100;
  Sheet sheet{{"name", "source", "reports", "last", "at", "example"}};
  for (const FoundSeries& one : all) {
    sheet.rows.push_back({{one.name},
                          {one.source},
                          {std::to_string(one.reports)},
                          {format_metric(one.last.value)},
                          {one.last.step ? one.counter + ' ' + format_metric(*one.last.step) : ""},
                          {shorten(printable(one.example), widest_example), Style::dim}});
  }
  print(to_table(sheet));
}

}  // namespace

ExitStatus metrics_verb(const CommonOptions& common, const std::string& trial) {
  const Workspace workspace = find_project(common.workspace).workspace;
  const TrialReply reply = Reader(workspace).ask(TrialRequest{trial});
  const TrialRow& row = reply.row;
  const std::vector<FoundSeries> all =
      list_series(workspace, {row.trial, row.attempts}, reply.metrics, !is_pending(row.state));
  if (common.json) {
    print_found_series_as_json(all);
  } else if (!all.empty()) {
    print_found_series(all);
  }
  const std::string name = short_name(row.trial);
  if (row.attempts == 0) {
    say(fmt::format("trial {0} has not started; `sweepq why {0}` says why", name));
  } else if (all.empty()) {
    say(
        fmt::format("no metric was found; if `sweepq logs {}` shows one, give its pattern with "
                    "--metric NAME=REGEX",
                    name));
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
