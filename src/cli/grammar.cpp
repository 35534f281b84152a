#include "cli/grammar.h"

#include <functional>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/allocate/allocate.h"
#include "cli/flags.h"
#include "cli/print/terminal.h"
#include "cli/run_flags.h"
#include "cli/simulate/simulate.h"
#include "cli/verbs/completions.h"
#include "submit/replay/replay.h"

namespace sweepq {
namespace {

/// For the flags that a verb takes only so that it may stand in the place of `run`.
void warn_if_given(CLI::App& verb, std::initializer_list<const char*> flags) {
  for (const char* flag : flags) {
    const std::string warning =
        fmt::format("{} has no effect on `{}`, which runs nothing", flag, verb.get_name());
    verb.get_option(flag)->group("")->each([warning](const std::string&) { warn(warning); });
  }
}

void add_study_flags(CLI::App& verb, std::span<const StudyFlag> flags, StudyOptions& options) {
  for (const StudyFlag& flag : flags) {
    std::vector<std::string>& values = options[std::string(flag.name())];
    if (flag.operand.empty()) {
      verb.add_flag_callback(flag.names, [&values] { values.emplace_back(); }, flag.help);
    } else {
      add_repeated(verb, flag.names, flag.operand, values, flag.help);
    }
  }
}

class Verbs final : public Grammar {
 public:
  Verbs() {
    app_.set_version_flag("--version", "sweepq " SWEEPQ_VERSION);
    app_.footer(R"(Examples:
  sweepq run --gpus 1 -p lr=0.1,0.01,0.001 --maximize accuracy -- python train.py
  sweepq run sweep.yaml
  sweepq results --top 5

`sweepq VERB --help` says more.
Exit status: 0 done, 1 some trial did not succeed, 2 bad input or set-up, 130 interrupted.)");
    app_.require_subcommand(0, 1);
    app_.allow_extras();
    add_common_flags(app_);
    add_starting_verbs();
    add_script_verbs();
    add_reading_verbs();
    add_changing_verbs();
    add_dashboard_verbs();
    add_forecast_verb();
    add_allocate_verb();
    add_simulate_verb();
    add_completions_verb();
    add_schema_verb();
    // It is for the Python package, and so is kept out of the help.
    add_spec_flags(add_verb("broker", "", "", [this] {
      return broker_verb(common_, run_);
    })).group("");
  }

  CLI::App& app() override { return app_; }
  SpecFlags& spec_flags() override { return run_.spec; }
  ExitStatus run(const CLI::App& verb) override { return actions_.at(&verb)(); }

 private:
  CLI::App& add_verb(const std::string& name, const std::string& summary,
                     const std::string& examples, std::function<ExitStatus()> action) {
    CLI::App& verb = *app_.add_subcommand(name, summary);
    verb.footer("Examples:\n" + examples)->group("Verbs");
    add_common_flags(verb);
    actions_[&verb] = std::move(action);
    return verb;
  }

  void add_common_flags(CLI::App& app) {
    add_text(app, "--workspace", "DIR", common_.workspace,
             "Where state is kept (default: .sweepq)");
    app.add_flag_callback("--json", [this] { common_.json = true; }, "Print one JSON document");
  }

  void add_takeover(CLI::App& verb) {
    verb.add_flag("--takeover", common_.take_over, "Take the workspace from a host that is gone");
  }

  CLI::App& add_spec_flags(CLI::App& verb) {
    add_experiment_flags(verb, run_);
    verb.add_flag("--detach", run_.detach, "Return at once, and leave the trials running");
    add_takeover(verb);
    return verb;
  }

  CLI::App& add_run_verb(const std::string& name) {
    CLI::App& verb = add_verb(name, "Run what is missing, follow it, and print a ranked table",
                              R"(  sweepq run sweep.yaml
  sweepq run --gpus 1 -p lr=0.1,0.01 -p momentum=0.9,0.99 --maximize accuracy -- python train.py
  sweepq run -p lr=log_uniform:1e-5:1e-1 --search random --trials 20 -- python train.py
  sweepq run -j 8 --rows jobs.csv -- ./convert {input} {trial_dir}/out)",
                              [this] {
                                return replay_ == ReplayOptions{}
                                           ? run_verb(common_, run_)
                                           : replay_verb(common_, run_, replay_);
                              });
    add_spec_flags(verb)
        .add_flag("--dry", run_.dry, "Name the jobs that could start now, and stop")
        ->group(heading_for(job_list_format()));
    return verb;
  }

  void add_starting_verbs() {
    CLI::App& verb = add_run_verb("run");
    under_heading("To replay a trace", verb, [&] { add_replay_flags(verb, replay_); });
    add_run_verb("build-and-run").group("");  // Another tool's name for it, kept out of the help.
    CLI::App& plan = add_verb("plan", "Show the trials and their commands, and change nothing",
                              R"(  sweepq plan sweep.yaml
  sweepq plan -p fold=1..5 --json -- python train.py)",
                              [this] { return plan_verb(common_, run_); });
    warn_if_given(add_spec_flags(plan), {"--detach", "--takeover"});
    add_convert_verb();
  }

  void add_convert_verb() {
    std::vector<std::string> examples;
    // convert_verb says why it refuses these, so they are parsed but kept out of the help.
    std::vector<std::string> hidden{"--json",  "--only",   "--rows",
                                    "--force", "--detach", "--takeover"};
    for (const FileFormat* format : foreign_formats()) {
      if (format->why_not_convertible.empty()) {
        examples.push_back(fmt::format("  sweepq convert {}", format->conversion_example));
        continue;
      }
      for (const FormatFlag& flag : format->flags) {
        hidden.emplace_back(flag.name);
      }
    }
    CLI::App& convert = add_spec_flags(
        add_verb("convert", "Print " + convertible_formats(&FileFormat::noun) + " as ours",
                 join(examples, "\n"), [this] { return convert_verb(common_, run_); }));
    convert.get_option("file")->description("The other tool's file or folder");
    for (const std::string& flag : hidden) {
      convert.get_option(flag)->group("");
    }
  }

  void add_script_verbs() {
    CLI::App& build =
        add_verb("build", "Write the sbatch scripts, and submit nothing",
                 "  sweepq build sweep.yaml --target cluster\n  sweepq build config.yaml",
                 [this] { return build_verb(common_, run_); });
    add_text(add_spec_flags(build), "--output", "DIR", run_.output,
             "Where the scripts go (default: sbatch)");
    warn_if_given(build, {"--force", "--detach", "--takeover"});

    CLI::App& each = add_verb(
        "for-each", fmt::format("Run a command for each job of {}", job_list_format().noun),
        "  sweepq for-each config.yaml 'tail -1 {output_file}' mode=train",
        [this] { return for_each_verb(common_, run_, each_command_); });
    add_text(each, "config", "FILE", run_.spec.file, "The config")->required();
    each.add_option("command", each_command_, "A line for bash, with {variables}")->required();
    add_reading_flags(each, run_);
  }

  void add_reading_verbs() {
    CLI::App& status = add_verb("status", "Show how far experiments have come",
                                "  sweepq status --watch\n  sweepq status digits --json",
                                [this] { return status_verb(common_, select_); });
    status.add_option("experiment", select_.names, "Default: all");
    status.add_flag("--watch", select_.watch, "Keep it up to date, until Ctrl-C");

    CLI::App& wait = add_verb("wait", "Follow experiments until they are done",
                              "  sweepq run sweep.yaml --detach && sweepq wait",
                              [this] { return wait_verb(common_, select_); });
    wait.add_option("experiment", select_.names, "Default: all");
    add_takeover(wait);

    add_results_verb();

    CLI::App& logs = add_verb(
        "logs", "Print a trial's output",
        "  sweepq logs 3fa2\n  sweepq logs -f 3fa2\n  sweepq logs 3fa2 --series > curve.csv",
        [this] { return logs_verb(common_, logs_); });
    logs.add_option("trial", logs_.trial, "The start of its id")->required();
    CLI::Option* follow = logs.add_flag("-f,--follow", logs_.follow, "Go on until the trial ends");
    logs.add_flag("--series", logs_.series, "Print every value of its metrics, as CSV")
        ->excludes(follow);
    add_count(logs, "--attempt", logs_.attempt, "Just this attempt (default: all, in order)");

    add_verb("metrics", "List every metric that can be read from a trial", "  sweepq metrics 3fa2",
             [this] { return metrics_verb(common_, logs_.trial); })
        .add_option("trial", logs_.trial, "The start of its id")
        ->required();

    add_verb("why", "Explain why a trial waits, failed or was reused", "  sweepq why 3fa2",
             [this] { return why_verb(common_, logs_.trial); })
        .add_option("trial", logs_.trial, "The start of its id")
        ->required();

    add_verb("doctor", "Check each target, and say what to fix",
             "  sweepq doctor\n  sweepq doctor cluster",
             [this] { return doctor_verb(common_, select_); })
        .add_option("target", select_.names, "Default: all");

    add_verb("gpus", "List this machine's GPUs, and who holds them",
             "  sweepq gpus\n  sweepq gpus --speeds\n  sweepq gpus --speeds --json > speeds.json",
             [this] { return shows_speeds_ ? speeds_verb(common_) : gpus_verb(common_); })
        .add_flag("--speeds", shows_speeds_,
                  "Show how fast trials have run on each type; with --json, for `simulate`");
  }

  void add_results_verb() {
    CLI::App& verb = add_verb("results", "Print trials with their metrics, best first",
                              R"(  sweepq results --top 5
  sweepq results digits --where 'lr < 0.1' --sort loss
  sweepq results digits --group --format csv)",
                              [this] { return results_verb(common_, results_); });
    verb.add_option("experiment", results_.names, "Default: all");
    add_text(verb, "--sort", "NAME[:asc|:desc]", results_.sort,
             "A metric, a parameter, or seconds");
    add_text(verb, "--step", "NAME", results_.step, "Just this step of a pipeline");
    add_count(verb, "--top", results_.top, "Just the first N points, each with its seeds");
    add_repeated(verb, "--where", "CONDITION", results_.where,
                 "Such as state=failed or 'loss < 1'");
    const auto keep_group = [this](const std::string& text) {
      results_.group.emplace();
      for (const std::string_view name : split(text, ',')) {
        if (!name.empty()) {
          results_.group->emplace_back(name);
        }
      }
    };
    verb.add_option_function<std::string>("--group", keep_group,
                                          "Mean and deviation over seeds, or by these parameters")
        ->type_name("[NAME,...]")
        ->expected(0, 1);
    add_text(verb, "--format", "FORMAT", results_.format, "table, csv, markdown or json");
  }

  void add_dashboard_verbs() {
    CLI::App& ui = add_verb("ui", "Serve a live dashboard to your browser",
                            "  sweepq ui\n  sweepq ui runs.csv timelines/",
                            [this] { return ui_verb(common_, ui_); });
    ui.add_option("path", ui_.simulation, "An experiment to open on, or what `simulate` wrote");
    add_text(ui, "--port", "N", ui_.port, "0 for any free one (default: 8642 if it is free)");

    CLI::App& report = add_verb("report", "Write the dashboard as one file that you can send",
                                "  sweepq report -o report.html\n  sweepq report digits --logs",
                                [this] { return report_verb(common_, report_); });
    report.add_option("name", report_.names,
                      "Experiments (default: all), or what `simulate` wrote");
    add_text(report, "-o,--output", "FILE", report_.output, "- for stdout (default: report.html)");
    add_count(report, "--top", report_.top, "The best N points of each table (default: 10000)");
    report.add_flag("--logs", report_.logs, "Add the ends of logs, with whatever they reveal");
  }

  void add_forecast_verb() {
    CLI::App& verb = add_verb("forecast", "Predict when the work will end, and what it will cost",
                              R"(  sweepq forecast
  sweepq forecast sweep.yaml --probe
  sweepq forecast digits --compare-target local,cluster --compare-policy min_jct)",
                              [this] { return forecast_verb(common_, run_, forecast_); });
    add_experiment_flags(verb, run_);
    verb.get_option("file")->description(
        "An experiment's file or name (default: all that is pending)");
    for (CLI::Option* flag : verb.get_options()) {
      const std::string name = flag->get_name();
      if (name != "file" && name != "--json" && name != "--workspace") {
        flag->each([this, name](const std::string& /*value*/) { forecast_.flag_of_run = name; });
      }
    }
    add_repeated(verb, "--compare-target", "NAME,...", forecast_.other_targets,
                 "Also show it on these targets");
    add_repeated(verb, "--compare-policy", "NAME", forecast_.other_policies,
                 "Also show it under this policy, or none");
    verb.add_flag("--probe", forecast_.probe,
                  "First run a few short trials where no speed is known");
    add_text(verb, "--probe-time", "TIME", forecast_.probe_time,
             "Probe for this long (default: 30s)");
  }

  void add_allocate_verb() {
    CLI::App& verb = add_verb("allocate", "Divide mixed GPUs among jobs by a policy, or time that",
                              std::string(allocate_examples),
                              [this] { return allocate_verb(common_, allocate_); });
    add_text(verb, "problem", "FILE", allocate_.problem, "The cluster and the jobs");
    add_study_flags(verb, allocate_flags(), allocate_.flags);
  }

  CLI::App& add_selection(CLI::App& verb) {
    CLI::Option* names =
        verb.add_option("name", select_.names, "Experiments, or the starts of trials' ids");
    verb.add_flag("--all", select_.all, "Everything in the workspace")->excludes(names);
    add_takeover(verb);
    return verb;
  }

  void add_changing_verbs() {
    add_selection(add_verb("stop", "Stop trials or experiments",
                           "  sweepq stop digits\n  sweepq stop 3fa2\n  sweepq stop --all",
                           [this] { return stop_verb(common_, select_); }))
        .add_flag("--detach", select_.detach, "Do not wait for their processes to end");

    CLI::App& retry = add_selection(
        add_verb("retry", "Run failed trials again",
                 "  sweepq retry\n  sweepq retry digits --stopped\n  sweepq retry 3fa2",
                 [this] { return retry_verb(common_, select_); }));
    retry.get_option("name")->description(
        "Experiments, or the starts of trials' ids (default: all)");
    retry.add_flag("--stopped", select_.stopped_too, "Those that were stopped, too");
    retry.add_flag("--detach", select_.detach, "Return at once, and leave the trials running");

    CLI::App& resume = add_verb("resume", "Go on after a crash or a reboot", "  sweepq resume",
                                [this] { return resume_verb(common_, select_); });
    resume.add_flag("--detach", select_.detach, "Return at once, and leave the trials running");
    add_takeover(resume);

    add_selection(add_verb("clean", "Delete the outputs, logs and results of trials or experiments",
                           "  sweepq clean digits\n  sweepq clean --all",
                           [this] { return clean_verb(common_, select_); }))
        .add_flag("-y,--yes", select_.yes, "Do not ask first, even on a terminal");
  }

  void add_simulate_verb() {
    CLI::App& verb = add_verb("simulate", "Replay a workload on a cluster, under a policy",
                              std::string(simulate_examples),
                              [this] { return simulate_verb(common_, simulate_); });
    add_study_flags(verb, simulate_flags(), simulate_);
  }

  void add_completions_verb() {
    add_verb("completions", "Print a script that completes verbs, flags and names in a shell",
             "  source <(sweepq completions bash)\n  sweepq completions fish | source",
             [this] { return completions_verb(common_, shell_); })
        .add_option("shell", shell_, "bash, zsh or fish")
        ->required();
  }

  void add_schema_verb() {
    add_verb(
        "schema", "Print the JSON Schema of an experiment's file, for editors",
        "  sweepq schema > experiment.schema.json\n  sweepq schema --config > config.schema.json",
        [this] { return schema_verb(is_for_config_); })
        .add_flag("--config", is_for_config_, "That of sweepq.yaml instead");
  }

  CLI::App app_{"Runs a training script over a space of parameters, on the hardware at hand.",
                "sweepq"};
  std::map<const CLI::App*, std::function<ExitStatus()>> actions_;
  CommonOptions common_;
  RunOptions run_;
  std::string each_command_;
  std::string shell_;
  bool is_for_config_ = false;
  ReplayOptions replay_;
  SelectOptions select_;
  bool shows_speeds_ = false;
  LogsOptions logs_;
  ResultsOptions results_;
  UiOptions ui_;
  ReportOptions report_;
  AllocateOptions allocate_;
  ForecastOptions forecast_;
  StudyOptions simulate_;
};

}  // namespace

std::unique_ptr<Grammar> make_grammar() {
  return std::make_unique<Verbs>();
}

}  // namespace sweepq
