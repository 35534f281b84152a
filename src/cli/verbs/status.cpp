#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/json.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/print/sheet.h"
#include "cli/print/terminal.h"
#include "cli/print/terminal_mode.h"
#include "cli/verbs.h"
#include "client/client.h"
#include "results/row_json.h"
#include "results/selection.h"
#include "results/wording.h"
#include "submit/project.h"
#include "targets/cloud/bill.h"

namespace sweepq {
namespace {

Sheet experiments_sheet(const StatusReply& status) {
  Sheet sheet{{"experiment", "done", "trials"}};
  const auto add_row = [&sheet](const std::string& name, const Counts& counts) {
    sheet.rows.push_back({{name}, {fraction_done(counts)}, {describe_counts(counts)}});
  };
  for (const ExperimentView& experiment : status.experiments) {
    add_row(experiment.name, experiment.counts);
    if (experiment.forecast) {
      sheet.rows.back().back().text += "; " + describe_time_left(*experiment.forecast);
    }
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

/// `left_out` counts the experiments that have ended, and that there is no room for.
std::string status_as_text(const StatusReply& status, std::size_t left_out = 0) {
  std::string text = to_table(experiments_sheet(status));
  const auto add_line = [&text](const std::string& line) { text += printable(line) + '\n'; };
  if (left_out > 0) {
    add_line(fmt::format("{} more {} ended", left_out, left_out == 1 ? "has" : "have"));
  }
  if (!status.running.empty()) {
    text += "\n" + to_table(running_sheet(status));
  }
  for (const LiveView& live : status.running) {
    if (!live.transfer.empty()) {
      add_line(fmt::format("trial {}: {}", short_name(live.attempt.trial), live.transfer));
    }
  }
  for (const ExperimentView& experiment : status.experiments) {
    if (!experiment.waiting_for.empty() && status.trouble.empty()) {
      add_line(
          fmt::format("the next trial of {} waits: {}", experiment.name, experiment.waiting_for));
    }
  }
  if (!status.trouble.empty()) {
    add_line("nothing new is launched for now: " + status.trouble);
  }
  for (const CloudBill& bill : status.clouds) {
    add_line(describe(bill));
    if (bill.instances > 0 && !status.controller) {
      add_line(describe_neglect(bill));
    }
  }
  if (const std::optional<PolicyView>& policy = status.policy) {
    add_line(fmt::format("{} hands out the GPUs in rounds of {}: {} so far, and {}", policy->name,
                         format_duration(policy->round),
                         count_of(policy->preemptions, "preemption"),
                         count_of(policy->extensions, "lease extension")));
  }
  if (status.controller) {
    add_line(fmt::format("the controller is process {} on {}", status.controller->pid,
                         status.controller->host));
  } else if (total_counts(status).pending() > 0) {
    add_line("no controller is running; `sweepq resume` goes on with the rest");
  }
  return text;
}

bool has_nothing_to_show(const StatusReply& status) {
  return status.experiments.empty() && status.clouds.empty();
}

StatusReply read_status(const Workspace& workspace, const SelectOptions& options) {
  StatusReply status = Reader(workspace).ask(StatusRequest{});
  keep_named(status, options.names);
  return status;
}

/// The lines that the terminal has room for.
struct WatchFrame {
  std::string text;
  std::size_t rows = 0;
  bool is_cut = false;
};

WatchFrame frame_of(std::string_view text) {
  static const RE2 colour("\x1b\\[\\d+m");
  const TerminalSize size = terminal_size();
  WatchFrame frame;
  for (const std::string_view line : split(text.substr(0, text.size() - 1), '\n')) {
    std::string shown(line);
    RE2::GlobalReplace(&shown, colour, "");
    const std::size_t height =
        1 + ((std::max<std::size_t>(display_width(shown), 1) - 1) / size.columns);
    if (frame.rows + height + 2 > size.rows) {
      return {frame.text + "...\n", frame.rows + 1, true};
    }
    frame.text.append(line).push_back('\n');
    frame.rows += height;
  }
  return frame;
}

/// Experiments with work to do come first. The oldest of the others give way until the rest fits.
WatchFrame fit_status(StatusReply status) {
  std::vector<ExperimentView>& experiments = status.experiments;
  const std::size_t total = experiments.size();
  const std::size_t at_work = put_active_first(experiments);
  experiments.resize(std::min(total, at_work + terminal_size().rows));
  for (;; experiments.pop_back()) {
    WatchFrame frame = frame_of(status_as_text(status, total - experiments.size()));
    if (!frame.is_cut || experiments.size() == at_work) {
      return frame;
    }
  }
}

/// A terminal is redrawn each second. Elsewhere the status is printed again when counts change.
ExitStatus watch_status(const Workspace& workspace, const SelectOptions& options) {
  const SignalQueue interrupts{SIGINT};
  // What is typed must not move the cursor, from which the next frame is drawn.
  std::optional<TerminalMode> muted;
  if (is_terminal(stdout) && ::tcgetpgrp(STDOUT_FILENO) == ::getpgrp()) {
    muted.emplace(STDOUT_FILENO, ECHO | ECHONL);
  }
  std::size_t rows_drawn = 0;
  std::string last_counts;
  do {
    const StatusReply status = read_status(workspace, options);
    const std::string text =
        has_nothing_to_show(status) ? std::string(no_experiments) + '\n' : status_as_text(status);
    if (is_terminal(stdout)) {
      const WatchFrame frame = has_nothing_to_show(status) ? frame_of(text) : fit_status(status);
      print(rows_drawn == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", rows_drawn));
      print(frame.text);
      rows_drawn = frame.rows;
    } else if (const std::string counts = to_text(status_as_json(status)["experiments"]);
               std::exchange(last_counts, counts) != counts) {
      print(text + '\n');
    }
    finish_output();
  } while (!interrupts.take(1s));
  return ExitStatus::interrupted;
}

}  // namespace

ExitStatus status_verb(const CommonOptions& common, const SelectOptions& options) {
  const Workspace workspace = find_project(common.workspace).workspace;
  if (options.watch && common.json) {
    throw Error("--json prints one document, and --watch many", "remove one of the two");
  }
  if (options.watch) {
    return watch_status(workspace, options);
  }
  const StatusReply status = read_status(workspace, options);
  if (common.json) {
    print_line(to_text(status_as_json(status)));
  } else if (has_nothing_to_show(status)) {
    say(no_experiments);
  } else {
    print(status_as_text(status));
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
