#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/print/result_views.h"
#include "cli/verbs.h"
#include "client/client.h"
#include "engine/desired_trials.h"
#include "results/parser_errors.h"
#include "results/reasons.h"
#include "results/resume_advice.h"
#include "results/row_json.h"
#include "results/schedule.h"
#include "results/wording.h"
#include "runner/folder.h"
#include "submit/project.h"

namespace sweepq {
namespace {

/// `a1b2c3d4`, and the file with the changes that had not been committed.
std::string describe_code(const std::string& code, const Workspace& workspace) {
  const auto parts = split(code, '+');
  const std::string commit = fmt::format("commit {}", parts[0].substr(0, 12));
  return parts.size() < 2
             ? commit
             : fmt::format("{} with {}.diff", commit, shown_path(workspace.diffs() / parts[1]));
}

std::string describe_attempt(const AttemptRow& attempt) {
  const std::string described = describe_place(attempt.placement);
  const std::string place = described == describe_place({}) ? "" : " on " + described;
  if (!attempt.outcome) {
    return fmt::format("launched{} {} ago", place,
                       format_duration(std::max(wall_time() - attempt.launched, 0ms)));
  }
  const Outcome& outcome = *attempt.outcome;
  return fmt::format("{} ({}{}){}", describe(outcome),
                     format_duration(outcome.ended - outcome.started), place,
                     attempt.note.empty() ? "" : "; " + attempt.note);
}

/// For the last attempt that has ended.
std::string advice_on_restarts(const TrialReply& trial, const Workspace& workspace) {
  for (const AttemptRow& attempt : std::views::reverse(trial.attempts)) {
    if (attempt.outcome) {
      return advice_on_resuming(workspace, {trial.row.trial, attempt.number}, *attempt.outcome);
    }
  }
  return {};
}

void print_fact(std::string_view label, const std::string& text) {
  if (!text.empty()) {
    print_line(fmt::format("  {} {}", paint(fmt::format("{:<11}", label), Style::dim, stdout),
                           printable(text)));
  }
}

void print_explanation(const TrialReply& trial, const std::string& reason,
                       const Workspace& workspace) {
  const TrialRow& row = trial.row;
  print_line(fmt::format("trial {} {}: {}", to_string(row.trial),
                         paint(trial_state_names.of(row.state), style_of(row.state), stdout),
                         printable(reason)));
  print_fact("experiment", join(trial.experiments, ", "));
  print_fact("step", trial.step);
  for (const Param& part : decode_origin(trial.origin)) {
    if (part.name.ends_with(".dir") || part.name.starts_with(input_name(""))) {
      print_fact("needs", fmt::format("{}: {}", part.name, shorten(to_string(part.value), 60)));
    }
  }
  if (row.state != TrialState::succeeded && !row.was_reused) {
    print_fact("ran anew as", trial.change);
  }
  print_fact("params", describe_params(row.params));
  std::string_view label = "schedule";
  for (const std::string& stage : describe_schedule(row, trial.counter)) {
    print_fact(std::exchange(label, ""), stage);
  }
  print_fact("metrics", describe_metrics(row.metrics));
  if (const Path backup = workspace.trial_dir(backup_of(row.trial)); path_exists(backup)) {
    print_fact("old result", shown_path(backup) + ", until this has succeeded");
  }
  if (trial.attempts.empty()) {
    return;
  }
  const AttemptRow& last = trial.attempts.back();
  const AttemptFolder folder(workspace.attempt_dir({row.trial, last.number}));
  print_fact("command", describe_command(folder.read_claim().value_or(Claim{}).command));
  print_fact("code", list_names(trial.code));
  print_fact("git", last.code.empty() ? "" : describe_code(last.code, workspace));
  print_fact("edited", list_names(edited_files(trial, workspace)));
  print_fact("input", row.changed_input.empty()
                          ? ""
                          : row.changed_input + " had changed, so this is not reused");
  std::vector<std::string> others;
  std::ranges::transform(trial.other_runs, std::back_inserter(others), short_name);
  print_fact("other code", join(others, ", "));
  print_fact("folder", shown_path(workspace.trial_dir(row.trial)));
  for (const AttemptRow& attempt : trial.attempts) {
    print_fact(fmt::format("attempt {}", attempt.number), describe_attempt(attempt));
  }
  if (trial.attempts.size() > 1 || (last.outcome && last.outcome->requeues > 0)) {
    print_fact("in all", describe_setbacks(count_setbacks(trial)));
  }
  print_fact("restarted", advice_on_restarts(trial, workspace));
  print_fact("log", shown_path(folder.log()));
  if (!is_success(row.state)) {
    print(quote_log(folder.log(), 15, stdout));
    print_fact("to fix it", advice_on_parser_error(folder.log(), row.params));
  }
}

}  // namespace

ExitStatus why_verb(const CommonOptions& common, const std::string& trial) {
  const Workspace workspace = find_project(common.workspace).workspace;
  Reader reader(workspace);
  const TrialReply found = reader.ask(TrialRequest{trial});
  const std::string reason = reason_of(found, reader.ask(StatusRequest{}).controller.has_value());
  if (common.json) {
    print_line(explanation_as_json(found, reason, workspace));
  } else {
    print_explanation(found, reason, workspace);
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
