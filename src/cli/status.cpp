#include <fmt/format.h>

#include "base/json.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/selection.h"
#include "cli/sheet.h"
#include "cli/surroundings.h"
#include "cli/wording.h"
#include "controller/client.h"

namespace sweepq {
namespace {

std::span<const StepCounts> steps_shown(const ExperimentView& experiment) {
  return experiment.steps.size() > 1 ? experiment.steps : std::span<const StepCounts>{};
}

Json status_as_json(const StatusReply& status) {
  Json document{{"controller", nullptr}, {"experiments", Json::array()}};
  if (status.controller) {
    document["controller"] = {{"pid", status.controller->pid}, {"host", status.controller->host}};
  }
  for (const ExperimentView& experiment : status.experiments) {
    Json entry{{"name", experiment.name}, {"counts", experiment.counts}};
    for (const auto& [name, counts] : steps_shown(experiment)) {
      entry["steps"].push_back({{"name", name}, {"counts", counts}});
    }
    document["experiments"].push_back(std::move(entry));
  }
  if (!status.trouble.empty()) {
    document["trouble"] = status.trouble;
  }
  if (!status.clouds.empty()) {
    document["clouds"] = status.clouds;
  }
  return document;
}

Sheet experiments_sheet(const StatusReply& status) {
  Sheet sheet{{"experiment", "done", "trials"}};
  const auto add_row = [&sheet](const std::string& name, const Counts& counts) {
    sheet.rows.push_back({{name},
                          {fmt::format("{}/{}", counts.total() - counts.pending(), counts.total())},
                          {describe_counts(counts)}});
  };
  for (const ExperimentView& experiment : status.experiments) {
    add_row(experiment.name, experiment.counts);
    for (const auto& [name, counts] : steps_shown(experiment)) {
      add_row("  " + name, counts);
    }
  }
  return sheet;
}

Sheet running_sheet(const StatusReply& status) {
  Sheet sheet{{"trial", "experiment", "on", "for", "params", "metrics"}};
  for (const LiveView& live : status.running) {
    sheet.rows.push_back(
        {{short_name(live.attempt.trial), Style::dim},
         {live.step.empty() ? live.experiment : live.experiment + ", " + live.step},
         {describe_place(live.placement)},
         {format_duration(std::max(wall_time() - live.since, 0ms))},
         {shorten(describe_params(live.params), 60)},
         {shorten(describe_metrics(live.metrics), 60)}});
  }
  return sheet;
}

void print_status(const StatusReply& status) {
  if (status.experiments.empty() && status.clouds.empty()) {
    say("there are no experiments here yet; start one with `sweepq run`");
    return;
  }
  print(to_table(experiments_sheet(status)));
  if (!status.running.empty()) {
    print("\n" + to_table(running_sheet(status)));
  }
  for (const ExperimentView& experiment : status.experiments) {
    if (!experiment.waiting_for.empty() && status.trouble.empty()) {
      print_line(printable(
          fmt::format("the next trial of {} waits: {}", experiment.name, experiment.waiting_for)));
    }
  }
  if (!status.trouble.empty()) {
    print_line(printable("nothing new is launched for now: " + status.trouble));
  }
  for (const CloudBill& bill : status.clouds) {
    print_line(printable(describe(bill)));
  }
  if (status.controller) {
    print_line(printable(fmt::format("the controller is process {} on {}", status.controller->pid,
                                     status.controller->host)));
  } else if (total_counts(status).pending() > 0) {
    print_line("no controller is running; `sweepq resume` goes on with the rest");
  }
}

}  // namespace

ExitStatus status_verb(const CommonOptions& common, const SelectOptions& options) {
  StatusReply status = Reader(find_surroundings(common).workspace).ask(StatusRequest{});
  keep_named(status, options.names);
  if (common.json) {
    print_line(to_text(status_as_json(status)));
  } else {
    print_status(status);
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
