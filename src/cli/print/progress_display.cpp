#include "cli/print/progress_display.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/print/result_views.h"
#include "cli/print/terminal.h"
#include "results/parser_errors.h"
#include "results/resume_advice.h"
#include "results/wording.h"
#include "runner/folder.h"

namespace sweepq {
namespace {

std::string bar(const Counts& counts, std::int64_t width) {
  const std::int64_t total = std::max<std::int64_t>(counts.total(), 1);
  return progress_bar((counts.total() - counts.pending()) * width / total, width);
}

std::string describe_trial(const std::string& step, const std::string& params) {
  const std::string values = describe_params(params);
  return step + (step.empty() || values.empty() ? "" : ": ") + values;
}

bool ends_a_trial(const News& news) {
  return news.outcome && !is_pending(news.state);
}

std::string attempt_line(const LiveView& live, bool with_experiment, std::size_t place_width,
                         std::size_t width) {
  const Duration age = std::max(wall_time() - live.since, 0ms);
  const std::string start = fmt::format(
      "  {:<{}}  {} {:>6}  {}", describe_place(live.placement), place_width,
      short_name(live.attempt.trial),
      format_duration(std::chrono::floor<std::chrono::seconds>(age)),
      with_experiment ? "(" + shorten(printable(live.experiment), width / 4) + ") " : "");
  const std::string metrics = shorten(printable(describe_metrics(live.metrics)), width / 2);
  const std::size_t room =
      width - std::min(width, display_width(start) + display_width(metrics) + 2);
  return shorten(
      start + shorten(printable(describe_trial(live.step, live.params)), room) + "  " + metrics,
      width);
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::vector<std::string> experiments, std::int64_t already_done,
                                 Workspace workspace)
    : experiments_(std::move(experiments)),
      ended_(already_done),
      workspace_(std::move(workspace)),
      is_live_(is_terminal(stderr)) {}

void ProgressDisplay::show(const ProgressReply& progress) {
  // The counts may lag behind the news, and the news leaves out some of a burst of successes.
  const Counts& counts = progress.counts;
  const std::int64_t untold = std::ranges::count_if(progress.news, ends_a_trial);
  ended_ = std::max(ended_, counts.total() - counts.pending() - untold);
  for (const News& news : progress.news) {
    tell(news, counts.total());
    tell_of_restart(news);
  }
  tell_obstacles(progress);
  if (is_live_ && !progress.is_finished) {
    draw(progress);
  }
}

void ProgressDisplay::clear() {
  if (lines_drawn_ > 0) {
    emit(fmt::format("\r\x1b[{}A\x1b[J", std::exchange(lines_drawn_, 0)));
  }
}

void ProgressDisplay::warn_above(std::string_view warning) {
  clear();
  warn(warning);
}

bool ProgressDisplay::is_followed(const LiveView& live) const {
  return std::ranges::find(experiments_, live.experiment) != experiments_.end();
}

void ProgressDisplay::tell(const News& news, std::int64_t total) {
  if (!news.outcome) {
    warn_above(news.notice);
    return;
  }
  const bool was_counted = paused_.contains(news.attempt.trial);
  if (news.state == TrialState::paused) {
    paused_.insert(news.attempt.trial);
  }
  ended_ = std::min(ended_ + (ends_a_trial(news) && !was_counted ? 1 : 0), total);
  const std::string prefix = is_live_ ? "" : fmt::format("[{}/{}] ", ended_, total);
  const Duration time = news.outcome->ended - news.outcome->started;
  if (!is_success(news.state) && news.state != TrialState::stopped) {
    tell_failure(news, prefix);
    return;
  }
  if (!is_live_) {
    say(trim(fmt::format("{}{} {} in {}  {}  {}", prefix, short_name(news.attempt.trial),
                         trial_state_names.of(news.state), format_duration(time),
                         describe_trial(news.step, news.params), describe_metrics(news.metrics))));
  }
}

void ProgressDisplay::tell_failure(const News& news, const std::string& prefix) {
  const Outcome& outcome = news.outcome.value();
  const bool is_final = news.state == TrialState::failed;
  const std::string what =
      is_final ? "failed" : fmt::format("attempt {} ended", news.attempt.number);
  clear();
  const std::string params = printable(describe_trial(news.step, news.params));
  emit(fmt::format("{}{} {}: {}{}{}\n", prefix, short_name(news.attempt.trial),
                   paint(what, is_final ? Style::bad : Style::caution, stderr),
                   printable(describe(outcome)), news.note.empty() ? "" : "; " + news.note,
                   params.empty() ? "" : "  " + params));
  if (!is_final && (outcome.exit_code == 0 || outcome.cause != Cause::exit)) {
    return;
  }
  // When one bug fails every trial, its last line is enough to recognise it by.
  constexpr int most_told_in_full = 5;
  const std::size_t lines = ++failures_told_ <= most_told_in_full ? 10 : 1;
  // If it was to replace a result, that one is back in its folder by now.
  const Path moved =
      workspace_.attempt_dir({failed_replacement_of(news.attempt.trial), news.attempt.number});
  const AttemptFolder folder(path_exists(moved) ? moved : workspace_.attempt_dir(news.attempt));
  emit(quote_log(folder.log(), lines, stderr));
  if (failures_told_ <= most_told_in_full) {
    const std::string advice = advice_on_parser_error(folder.log(), news.params);
    emit(advice.empty() ? "" : "    " + advice + "\n");
  }
}

void ProgressDisplay::tell_of_restart(const News& news) {
  if (has_told_of_restart_ || !news.outcome) {
    return;
  }
  if (const std::string advice = advice_on_resuming(workspace_, news.attempt, *news.outcome);
      !advice.empty()) {
    warn_above(printable(fmt::format("trial {}: {}", short_name(news.attempt.trial), advice)));
    has_told_of_restart_ = true;
  }
}

void ProgressDisplay::tell_obstacles(const ProgressReply& progress) {
  if (!progress.trouble.empty() &&
      std::exchange(last_trouble_, progress.trouble) != progress.trouble) {
    warn_above("nothing new is launched for now: " + progress.trouble);
  }
  const bool is_stuck = progress.counts[TrialState::running] == 0 && progress.trouble.empty() &&
                        std::ranges::none_of(progress.running, [&](const LiveView& live) {
                          return is_followed(live);
                        });
  if (!is_live_ && is_stuck && !progress.waiting_for.empty() &&
      std::exchange(last_obstacle_, progress.waiting_for) != progress.waiting_for) {
    say("the next trial waits: " + progress.waiting_for);
  }
}

std::string ProgressDisplay::summary_line(const ProgressReply& progress, std::size_t width) const {
  constexpr std::size_t narrowest_with_bar = 60;
  constexpr std::size_t bar_width = 16;
  Counts notable = progress.counts;
  notable[TrialState::succeeded] = 0;
  const std::string title = shorten(printable(join(experiments_, ", ")), width / 4);
  const std::string facts =
      fmt::format("{}  {}  {}", fraction_done(progress.counts),
                  notable.total() > 0 ? describe_counts(notable) : "",
                  progress.forecast ? describe_time_left(*progress.forecast) : "");
  if (width < narrowest_with_bar) {
    return shorten(facts, width);
  }
  return fmt::format("{} {} {}", paint(title, Style::bold, stderr), bar(progress.counts, bar_width),
                     shorten(facts, width - display_width(title) - bar_width - 2));
}

void ProgressDisplay::draw(const ProgressReply& progress) {
  const TerminalSize size = terminal_size();
  const std::size_t width = size.columns - 1;
  std::vector<std::string> lines{summary_line(progress, width)};

  std::vector<LiveView> running = progress.running;
  std::ranges::sort(running, {}, [](const LiveView& live) {
    const std::string place = describe_place(live.placement);
    return std::tuple(live.placement.gpus.empty(), place.size(), place, live.since);
  });
  const std::size_t shown = std::min(running.size(), std::max<std::size_t>(size.rows, 6) - 5);
  std::size_t place_width = 0;
  for (const LiveView& live : running) {
    place_width = std::max(place_width, describe_place(live.placement).size());
  }
  for (const LiveView& live : std::span(running).first(shown)) {
    const bool with_experiment = experiments_.size() > 1 || !is_followed(live);
    lines.push_back(attempt_line(live, with_experiment, place_width, width));
  }
  if (shown < running.size()) {
    lines.push_back(fmt::format("  and {} more", running.size() - shown));
  }
  if (progress.counts[TrialState::running] == 0 && !progress.waiting_for.empty()) {
    lines.push_back(shorten("  the next trial waits: " + printable(progress.waiting_for), width));
  }

  // Drawn over the old block in one write, so that it does not flicker.
  std::string block = lines_drawn_ > 0 ? fmt::format("\r\x1b[{}A", lines_drawn_) : "";
  for (const std::string& line : lines) {
    block += line + "\x1b[K\n";
  }
  emit(block + "\x1b[J");
  lines_drawn_ = lines.size();
}

}  // namespace sweepq
