#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "cli/proposal.h"
#include "cli/result_views.h"
#include "cli/wording.h"
#include "controller/client.h"

namespace sweepq {
namespace {

/// Prints trials a batch at a time, so that a million need no more memory than a few thousand.
class PlanPrinter {
 public:
  PlanPrinter(const CommonOptions& common, const RunOptions& options, const Proposal& proposal)
      : common_(common),
        options_(options),
        proposal_(proposal),
        reader_(proposal.work()->workspace) {}

  void add(const PlannedTrial& trial) {
    constexpr std::size_t batch_size = 20000;
    batch_.push_back(trial);
    if (batch_.size() == batch_size) {
      print_batch();
    }
  }

  void finish() {
    print_batch();
    if (common_.json) {
      array_.finish();
    }
    say(fmt::format("{}: {}, {} already done, {} to run", proposal_.work()->experiment.name,
                    count_of(total_, "trial"), done_, total_ - done_));
  }

 private:
  void print_batch() {
    StatesRequest request;
    std::ranges::transform(batch_, std::back_inserter(request.trials), &PlannedTrial::id);
    const StatesReply reply = reader_.ask(request);
    for (std::size_t index = 0; index < batch_.size(); ++index) {
      print_trial(batch_[index], options_.force ? std::nullopt : reply.states[index]);
    }
    batch_.clear();
  }

  void print_trial(const PlannedTrial& trial, std::optional<TrialState> state) {
    const bool is_done = state && is_success(*state);
    total_ += trial.is_repeat ? 0 : 1;
    done_ += is_done && !trial.is_repeat ? 1 : 0;
    const std::vector<std::string> command = proposal_.preview(trial).command;
    if (common_.json) {
      std::vector<std::string> words;
      std::ranges::transform(command, std::back_inserter(words), json_string);
      array_.add(fmt::format(R"({{"trial":"{}","step":{},"params":{},"command":[{}],"done":{}}})",
                             to_string(trial.id), json_string(proposal_.work()->step().name),
                             to_json_text(trial.params), join(words, ","), is_done));
      return;
    }
    const std::string_view to_do = trial.is_repeat ? "repeat" : "to run";
    const std::string_view word = is_done ? "done" : to_do;
    print_line(
        fmt::format("{}  {}  {}", paint(short_name(trial.id), Style::dim, stdout),
                    paint(fmt::format("{:<6}", word), is_done ? Style::good : Style::plain, stdout),
                    printable(describe_command(command))));
  }

  const CommonOptions& common_;
  const RunOptions& options_;
  const Proposal& proposal_;
  Reader reader_;
  std::vector<PlannedTrial> batch_;
  JsonArrayPrinter array_;
  std::int64_t total_ = 0;
  std::int64_t done_ = 0;
};

}  // namespace

ExitStatus plan_verb(const CommonOptions& common, const RunOptions& options) {
  Proposal proposal(options, find_surroundings(common));
  const Step& step = proposal.work()->step();
  // A first pass, so that a bad trial is reported before half a plan has been printed. One that
  // does not fit here is only a warning: a plan is often read on another machine than it is for.
  std::optional<std::string> obstacle;
  const auto note_obstacle = [&obstacle](const auto& check) {
    try {
      if (!obstacle) {
        check();
      }
    } catch (const Error& error) {
      obstacle = error.what();
    }
  };
  for_each_trial(step, [&](const PlannedTrial& trial) {
    resources_of(step, trial.params);
    note_obstacle([&] { proposal.require_runnable(trial); });
  });
  note_obstacle([&] { proposal.require_launchable(); });

  PlanPrinter printer(common, options, proposal);
  for_each_entry(step, [&](const PlannedTrial& trial) { printer.add(trial); });
  printer.finish();
  if (obstacle) {
    warn("`run` would refuse this here: " + *obstacle);
  } else {
    proposal.warn_of_unused_gpus();
  }
  return ExitStatus::ok;
}

}  // namespace sweepq
