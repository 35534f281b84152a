#include <algorithm>
#include <cmath>
#include <thread>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/print/result_views.h"
#include "cli/verbs.h"
#include "client/client.h"
#include "runner/metric_reader.h"
#include "runner/resumption.h"
#include "submit/project.h"

namespace sweepq {
namespace {

AttemptFolder folder_of(const Workspace& workspace, const TrialReply& trial, int attempt) {
  return AttemptFolder(workspace.attempt_dir({trial.row.trial, attempt}));
}

/// Copies one attempt's log to stdout, from where it left off.
class LogCopier {
 public:
  explicit LogCopier(Path log) : log_(std::move(log)) {}

  void copy_what_is_new() {
    if (!file_) {
      file_ = open_if_exists(log_);
    }
    for (std::string chunk; file_ && !(chunk = read_some(file_, SIZE_MAX)).empty();) {
      print(chunk);
    }
    finish_output();
  }

 private:
  Path log_;
  Fd file_;
};

bool has_ended(const TrialReply& trial, int attempt) {
  return !is_pending(trial.row.state) ||
         std::ranges::any_of(trial.attempts, [&](const AttemptRow& row) {
           return row.number == attempt && row.outcome;
         });
}

void print_logs(const Workspace& workspace, TrialReply trial, const LogsOptions& options) {
  const TrialRequest again{to_string(trial.row.trial)};
  for (int attempt = options.attempt.value_or(1); attempt <= options.attempt.value_or(INT32_MAX);
       ++attempt) {
    if (attempt > trial.row.attempts && !(options.follow && is_pending(trial.row.state))) {
      return;
    }
    if (!options.attempt && (attempt > 1 || trial.row.attempts > 1)) {
      say(fmt::format("-- attempt {} --", attempt));
    }
    LogCopier copier(folder_of(workspace, trial, attempt).log());
    for (int round = 1; options.follow && !has_ended(trial, attempt); ++round) {
      copier.copy_what_is_new();
      std::this_thread::sleep_for(100ms);
      if (round % 5 == 0) {
        trial = Reader(workspace).ask(again);
      }
    }
    copier.copy_what_is_new();
  }
}

std::vector<int> chosen_attempts(const TrialReply& trial, const LogsOptions& options) {
  std::vector<int> numbers;
  for (int number = 1; number <= trial.row.attempts; ++number) {
    if (options.attempt.value_or(number) == number) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

void print_logs_as_json(const Workspace& workspace, const TrialReply& trial,
                        const LogsOptions& options) {
  JsonArrayPrinter array;
  for (const int attempt : chosen_attempts(trial, options)) {
    const Path log = folder_of(workspace, trial, attempt).log();
    array.add(to_text({{"attempt", attempt},
                       {"path", log.native()},
                       {"text", read_if_exists(log).value_or("")}}));
  }
  array.finish();
}

template <class Visit>
void for_each_value(std::string_view name, const Series& series, ReportArchive& archive,
                    const Visit& visit) {
  for (const ReportArchive::Block& block : series.archived()) {
    for (const double value : archive.load(block)) {
      visit(name, value);
    }
  }
  for (const SeriesPoint& point : series.held()) {
    visit(name, point.value);
  }
}

void print_series(const Workspace& workspace, const TrialReply& trial, const LogsOptions& options,
                  bool as_json) {
  JsonArrayPrinter array;
  print(as_json ? "" : "attempt,metric,report,value\n");
  std::map<std::string, std::int64_t, std::less<>> reports;
  MetricQuery query(trial.metrics, "");
  ReportArchive archive;
  query.archive = &archive;
  query.length_of_others = query.length_of_asked;
  const int first = first_counted_attempt(workspace, {trial.row.trial, trial.row.attempts});
  for (const int attempt : chosen_attempts(trial, options)) {
    if (attempt < first && !options.attempt) {
      continue;
    }
    const auto print_report = [&](std::string_view name, double value) {
      const std::int64_t report = ++reports[std::string(name)];
      if (as_json) {
        array.add(fmt::format(R"({{"attempt":{},"metric":{},"report":{},"value":{}}})", attempt,
                              to_text(name), report,
                              std::isfinite(value) ? fmt::to_string(value) : "null"));
      } else {
        print_line(fmt::format("{},{},{},{}", attempt, csv_field(name), report, value));
      }
    };
    // metrics.json is the last attempt's.
    const SummaryFile summary = attempt == trial.row.attempts
                                    ? summary_file_of(workspace, {trial.row.trial, attempt})
                                    : SummaryFile{};
    MetricReader reader(folder_of(workspace, trial, attempt), summary, query);
    reader.read(has_ended(trial, attempt));
    for (const auto& [name, last] : reader.latest()) {
      for_each_value(name, reader.series(name), archive, print_report);
    }
  }
  if (as_json) {
    array.finish();
  }
}

}  // namespace

ExitStatus logs_verb(const CommonOptions& common, const LogsOptions& options) {
  if (common.json && options.follow) {
    throw Error("--json prints one document, so it cannot follow", "leave out -f or --json");
  }
  const Workspace workspace = find_project(common.workspace).workspace;
  const TrialReply trial = Reader(workspace).ask(TrialRequest{options.trial});
  const std::string name = short_name(trial.row.trial);
  if (options.attempt > trial.row.attempts) {
    throw Error({"--attempt"},
                fmt::format("trial {} has had {}", name, count_of(trial.row.attempts, "attempt")),
                "`sweepq why " + name + "` lists them");
  }
  if (trial.row.attempts == 0) {
    say(fmt::format("trial {} has not started; `sweepq why {}` says why", name, name));
  }
  if (options.series) {
    print_series(workspace, trial, options, common.json);
  } else if (common.json) {
    print_logs_as_json(workspace, trial, options);
  } else {
    print_logs(workspace, trial, options);
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
