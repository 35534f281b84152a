#include "cli/print/follow.h"

#include <algorithm>
#include <functional>
#include <unordered_set>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/print/progress_display.h"
#include "cli/print/result_views.h"
#include "cli/print/terminal_mode.h"
#include "client/early_warnings.h"
#include "client/fetch.h"
#include "results/summary.h"

namespace sweepq {

void Follower::skip_old_news() {
  const ProgressReply so_far = client_.ask(ProgressRequest{});
  for (const News& news : so_far.news) {
    warn(news.notice);  // With no experiment named, there are only notices.
  }
  start_ = so_far.cursor;
  start_.changes = -1;  // So that the first answer comes at once.
}

ExitStatus Follower::follow(const Followed& followed) {
  try {
    const Ending ending = watch(followed);
    if (ending == Ending::detached) {
      leave_running(followed);
      return ExitStatus::interrupted;
    }
    const ExitStatus status = summarize(results_of(followed), common_, project_.workspace);
    return ending == Ending::stopped ? ExitStatus::interrupted : status;
  } catch (const Error& error) {
    report_error(error.what());
    return ExitStatus::unsuccessful;  // Not `bad_input`, which promises that nothing was launched.
  }
}

ExitStatus Follower::leave_running(const Followed& followed) {
  say("the trials go on in the background; see `sweepq status`, `wait` and `stop`");
  if (common_.json) {
    print_results(results_of(followed), Format::json, project_.workspace);
  }
  return ExitStatus::ok;
}

Follower::Ending Follower::watch(const Followed& followed) {
  ProgressDisplay display(followed.experiments, followed.already_done, project_.workspace);
  // The experiment's own counters will do for as long as it has no trials but ours.
  ProgressRequest request{
      .experiments = followed.experiments, .cursor = start_, .patience = display.refresh_period()};
  const std::unordered_set<TrialId> ours(followed.trials.begin(), followed.trials.end());
  const auto is_about_others = [&](const News& news) {
    return news.outcome && !ours.empty() && !ours.contains(news.attempt.trial);
  };
  EarlyWarnings early_warnings(client_, project_.workspace);
  bool is_stopping = false;
  while (true) {
    std::optional<ProgressReply> progress = client_.ask(request, interrupts_.descriptor());
    if (interrupts_.take()) {
      display.clear();
      if (is_stopping || !followed.is_ours || (can_ask_user() && !user_wants_to_stop())) {
        return Ending::detached;
      }
      stop(request);
      is_stopping = true;
    } else if (progress && request.trials.empty() && !followed.trials.empty() &&
               progress->counts.total() > std::ssize(followed.trials)) {
      request.trials = followed.trials;
    } else if (progress) {
      request.cursor = progress->cursor;
      note_news(*progress);
      std::erase_if(progress->news, is_about_others);
      display.show(*progress);
      if (progress->is_finished) {
        return is_stopping ? Ending::stopped : Ending::finished;
      }
      std::ranges::for_each(early_warnings.hear(progress->news),
                            std::bind_front(&ProgressDisplay::warn_above, &display));
      if (!progress->is_awake && !is_stopping) {
        wake_new_controller();
      }
    }
  }
}

void Follower::note_news(const ProgressReply& progress) {
  if (!progress.news.empty()) {
    deaths_without_news_ = 0;
  }
}

/// The one that we knew has died.
void Follower::wake_new_controller() {
  constexpr int most_deaths = 100;
  if (++deaths_without_news_ > most_deaths) {
    throw Error("the controller keeps dying before any trial has ended",
                "see " + project_.workspace.controller_log().string());
  }
  client_.ask(ResumeRequest{project_.caller()});
}

bool Follower::user_wants_to_stop() const {
  const TerminalMode keyboard(STDIN_FILENO, ICANON | ECHO);
  emit("[d]etach and leave the trials running, or [s]top them? Ctrl-C again stops. ");
  std::string key;
  while (key != "s" && key != "d") {
    if (!wait_readable(keyboard.terminal(), interrupts_.descriptor(), std::nullopt)) {
      interrupts_.take();
      key = "s";
    } else if (key = to_lower(read_some(keyboard.terminal(), 1)); key.empty()) {
      key = "d";  // The terminal was closed.
    }
  }
  emit("\n");
  return key == "s";
}

void Follower::stop(const ProgressRequest& watched) {
  say("stopping the trials");
  StopRequest request{.wait = false};
  for (const TrialId trial : watched.trials) {
    request.names.push_back(to_string(trial));
  }
  if (request.names.empty()) {
    request.names = watched.experiments;
  }
  client_.ask(request);
}

std::vector<ResultSet> Follower::results_of(const Followed& followed) {
  const std::unordered_set<TrialId> wanted(followed.trials.begin(), followed.trials.end());
  std::vector<ResultSet> sets = fetch_results(client_, followed.experiments);
  for (ResultSet& set : sets) {
    rank(set);
    std::erase_if(set.results, [&](const TrialResult& result) {
      return (!wanted.empty() && !wanted.contains(result.row.trial)) ||
             (followed.only_current && !result.row.is_current);
    });
  }
  return sets;
}

ExitStatus summarize(std::vector<ResultSet> sets, const CommonOptions& common,
                     const Workspace& workspace) {
  constexpr std::size_t most_rows = 30;
  Summary summary;
  for (ResultSet& set : sets) {
    summary.add(set, workspace);
    if (!set.layout.snapshot.empty()) {
      summary.lines.push_back("anything that the trials wrote beside their code is in " +
                              shown_path(set.layout.snapshot));
    }
    if (!common.json && is_terminal(stdout) && set.results.size() > most_rows) {
      set.results.resize(most_rows);
      summary.lines.push_back(fmt::format("those are the first {}; `sweepq results {}` lists all",
                                          most_rows, shell_quote(set.layout.experiment)));
    }
  }
  print_results(std::move(sets), common.json ? Format::json : Format::table, workspace);
  std::ranges::for_each(summary.warnings, warn);
  std::ranges::for_each(summary.lines, say);
  return summary.all_succeeded ? ExitStatus::ok : ExitStatus::unsuccessful;
}

}  // namespace sweepq
