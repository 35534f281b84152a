#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "forecast/alternatives.h"
#include "results/query.h"
#include "submit/options.h"

namespace sweepq {

struct ReplayOptions;

enum class ExitStatus : std::uint8_t {
  ok = 0,
  /// Some trial did not succeed.
  unsuccessful = 1,
  /// Nothing was launched.
  bad_input = 2,
  interrupted = 130,
};

struct CommonOptions {
  std::optional<Path> workspace;
  bool json = false;
  bool take_over = false;
};

struct RunOptions : SubmitOptions {
  bool detach = false;
  bool dry = false;
  /// The folder that `build` writes to.
  std::optional<Path> output;
};

struct SelectOptions {
  std::vector<std::string> names;
  bool all = false;
  bool detach = false;
  bool stopped_too = false;
  /// Do not ask before deleting.
  bool yes = false;
  bool watch = false;
};

struct LogsOptions {
  std::string trial;
  bool follow = false;
  bool series = false;
  std::optional<int> attempt;
};

struct ResultsOptions : ResultsQuery {
  std::vector<std::string> names;
  std::optional<std::string> format;
};

struct UiOptions {
  /// What `simulate` wrote. With none, or with an experiment's name, the workspace is shown.
  std::vector<std::string> simulation;
  std::optional<std::string> port;
};

struct ReportOptions {
  /// Experiments, or what `simulate` wrote.
  std::vector<std::string> names;
  std::optional<Path> output;
  std::optional<std::size_t> top;
  bool logs = false;
};

struct ForecastOptions : Comparisons {
  bool probe = false;
  std::optional<std::string> probe_time;
  /// One of `run`'s flags, if any was given.
  std::string flag_of_run;
};

// Each is in the file of its name, in `verbs/`. They throw Error for bad input.

ExitStatus run_verb(const CommonOptions& common, const RunOptions& options);
/// `run --trace`.
ExitStatus replay_verb(const CommonOptions& common, const RunOptions& run,
                       const ReplayOptions& options);
ExitStatus plan_verb(const CommonOptions& common, const RunOptions& options);
ExitStatus convert_verb(const CommonOptions& common, const RunOptions& options);
ExitStatus build_verb(const CommonOptions& common, const RunOptions& options);
ExitStatus for_each_verb(const CommonOptions& common, const RunOptions& options,
                         const std::string& command);
ExitStatus status_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus wait_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus logs_verb(const CommonOptions& common, const LogsOptions& options);
ExitStatus metrics_verb(const CommonOptions& common, const std::string& trial);
ExitStatus why_verb(const CommonOptions& common, const std::string& trial);
ExitStatus results_verb(const CommonOptions& common, ResultsOptions options);
ExitStatus stop_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus retry_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus resume_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus clean_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus doctor_verb(const CommonOptions& common, const SelectOptions& options);
ExitStatus broker_verb(const CommonOptions& common, const RunOptions& options);
ExitStatus gpus_verb(const CommonOptions& common);
ExitStatus ui_verb(const CommonOptions& common, const UiOptions& options);
ExitStatus report_verb(const CommonOptions& common, const ReportOptions& options);
/// `gpus --speeds`.
ExitStatus speeds_verb(const CommonOptions& common);
/// `run`'s file may also be the name of an experiment. With neither, all that is pending is meant.
ExitStatus forecast_verb(const CommonOptions& common, const RunOptions& run,
                         const ForecastOptions& options);
/// Prints the JSON Schema of an experiment's file, or else of sweepq.yaml.
ExitStatus schema_verb(bool is_for_config);

}  // namespace sweepq
