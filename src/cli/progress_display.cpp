#include "cli/progress_display.h"

#include <algorithm>

#include <fmt/format.h>

#include "attempt/folder.h"
#include "attempt/log_reader.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "cli/terminal.h"
#include "cli/wording.h"

namespace sweepq {
namespace {

std::string bar(const Counts& counts, std::int64_t width) {
  const std::int64_t total = std::max<std::int64_t>(counts.total(), 1);
  const std::int64_t filled = (counts.total() - counts.pending()) * width / total;
  std::string done;
  std::string to_do;
  for (std::int64_t cell = 0; cell < width; ++cell) {
    cell < filled ? done += "█" : to_do += "░";
  }
  return paint(done, Style::good, stderr) + paint(to_do, Style::dim, stderr);
}

std::string fraction_done(const Counts& counts) {
  return fmt::format("{}/{}", counts.total() - counts.pending(), counts.total());
}

std::string attempt_line(const LiveView& live, std::size_t width) {
  const std::string start = fmt::format(
      "  {:<7} {} {:>6}  ", describe_place(live.placement), short_name(live.attempt.trial),
      format_duration(
          std::chrono::floor<std::chrono::seconds>(std::max(wall_time() - live.since, 0ms))));
  const std::string metrics = shorten(printable(describe_metrics(live.metrics)), width / 2);
  const std::size_t room = width - std::min(width, start.size() + display_width(metrics) + 2);
  return shorten(start + shorten(printable(describe_params(live.params)), room) + "  " + metrics,
                 width);
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::string title, Workspace workspace)
    : title_(std::move(title)), workspace_(std::move(workspace)), is_live_(is_terminal(stderr)) {}

void ProgressDisplay::show(const ProgressReply& progress) {
  for (const News& news : progress.news) {
    tell(news, progress.counts);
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

void ProgressDisplay::tell(const News& news, const Counts& counts) {
  if (!news.outcome) {
    clear();
    warn(news.notice);
    return;
  }
  const std::string prefix = is_live_ ? "" : fmt::format("[{}] ", fraction_done(counts));
  const Duration time = news.outcome->ended - news.outcome->started;
  if (is_success(news.state)) {
    time_of_successes_ += time;
    ++successes_seen_;
  } else if (news.state != TrialState::stopped) {
    tell_failure(news, prefix);
    return;
  }
  if (!is_live_) {
    say(trim(fmt::format("{}{} {} in {}  {}  {}", prefix, short_name(news.attempt.trial),
                         trial_state_names.of(news.state), format_duration(time),
                         describe_params(news.params), describe_metrics(news.metrics))));
  }
}

void ProgressDisplay::tell_failure(const News& news, const std::string& prefix) {
  const Outcome& outcome = news.outcome.value();
  const bool is_final = news.state == TrialState::failed;
  const std::string what =
      is_final ? "failed" : fmt::format("attempt {} ended", news.attempt.number);
  clear();
  emit(fmt::format("{}{} {}: {}{}  {}\n", prefix, short_name(news.attempt.trial),
                   paint(what, is_final ? Style::bad : Style::caution, stderr),
                   printable(describe(outcome)), news.note.empty() ? "" : "; " + news.note,
                   printable(describe_params(news.params))));
  if (!is_final && (outcome.exit_code == 0 || outcome.cause != Cause::exit)) {
    return;
  }
  // When one bug fails every trial, its last line is enough to recognise it by.
  const std::size_t lines = ++failures_told_ <= 5 ? 10 : 1;
  for (const std::string& line :
       last_lines(AttemptFolder(workspace_.attempt_dir(news.attempt)).log(), lines)) {
    emit(paint("    | ", Style::dim, stderr) + shorten(printable(line), 300) + '\n');
  }
}

void ProgressDisplay::tell_obstacles(const ProgressReply& progress) {
  if (!progress.trouble.empty() &&
      std::exchange(last_trouble_, progress.trouble) != progress.trouble) {
    clear();
    warn("nothing new is launched for now: " + progress.trouble);
  }
  const bool is_stuck = progress.counts[TrialState::running] == 0 && progress.trouble.empty();
  if (!is_live_ && is_stuck && !progress.waiting_for.empty() && progress.running.empty() &&
      std::exchange(last_obstacle_, progress.waiting_for) != progress.waiting_for) {
    say("the next trial waits: " + progress.waiting_for);
  }
}

std::string ProgressDisplay::time_left(const ProgressReply& progress) const {
  const std::int64_t at_once = progress.counts[TrialState::running];
  if (successes_seen_ == 0 || at_once == 0) {
    return {};
  }
  const Duration each = time_of_successes_ / successes_seen_;
  Duration work = each * progress.counts.pending();
  Duration longest_rest{};
  for (const LiveView& live : progress.running) {
    const Duration done = std::clamp(wall_time() - live.since, 0ms, each);
    work -= done;
    longest_rest = std::max(longest_rest, each - done);
  }
  const Duration left = std::max(work / at_once, longest_rest);
  return fmt::format("about {} left",
                     format_duration(std::chrono::ceil<std::chrono::seconds>(left)));
}

std::string ProgressDisplay::summary_line(const ProgressReply& progress, std::size_t width) const {
  constexpr std::size_t narrowest_with_bar = 60;
  constexpr std::size_t bar_width = 16;
  Counts notable = progress.counts;
  notable[TrialState::succeeded] = 0;
  const std::string title = shorten(printable(title_), width / 4);
  const std::string facts = fmt::format("{}  {}  {}", fraction_done(progress.counts),
                                        describe_counts(notable), time_left(progress));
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
  for (const LiveView& live : std::span(running).first(shown)) {
    lines.push_back(attempt_line(live, width));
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
