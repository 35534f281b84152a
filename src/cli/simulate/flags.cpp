#include "cli/simulate/flags.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "sim/job.h"

namespace sweepq {
namespace {

constexpr std::size_t most_in_a_range = 10'000;
constexpr std::size_t largest_count = INT32_MAX;

double as_number(std::string_view text, std::string_view flag) {
  const std::optional<double> number = parse_number(trim(text));
  if (!number || *number < 0) {
    refuse_value(flag, text, "give a number, from 0");
  }
  return *number;
}

void add_range(std::string_view item, std::string_view flag, std::vector<double>& numbers) {
  std::vector<std::string_view> parts = split(item, ':');
  if (const std::size_t dots = item.find(".."); dots != std::string_view::npos) {
    parts = {item.substr(0, dots), item.substr(dots + 2)};
  } else if (parts.size() != 3) {
    refuse_value(flag, item, "write a range as 1..5, or as FIRST:LAST:HOW_MANY");
  }
  const double first = as_number(parts[0], flag);
  const double last = as_number(parts[1], flag);
  const double count = parts.size() == 3 ? as_number(parts[2], flag) : last - first + 1;
  if (last < first || count < 1 || count > most_in_a_range || count != std::floor(count)) {
    refuse_value(flag, item,
                 fmt::format("a range rises, through at most {} values", most_in_a_range));
  }
  for (int index = 0; index < count; ++index) {
    const double exact = first + ((last - first) * index / std::max(count - 1, 1.0));
    numbers.push_back(
        *parse_number(fmt::format("{:.12g}", exact)));  // 0.3, not 0.30000000000000004.
  }
}

}  // namespace

std::span<const SimulateFlag> simulate_flags() {
  static const std::vector<SimulateFlag> flags{
      {"--throughputs", "FILE", "Steps per second of each job type on each GPU type"},
      {"-c,--cluster", "TYPE=N,...", "The GPUs; repeat it to compare clusters"},
      {"--gpus-per-server", "N|TYPE=N,...", "Default: 1"},
      {"-p,--policy", "LIST", "Policies, or all (default: max_min_fairness_perf)"},
      {"--solver", "NAME", "fast, or lp for the plain linear program"},
      {"--seed,--seeds", "LIST", "Such as 0,1 or 0..4 (default: 0)"},
      {"--mechanism", "NAME", "sweepq, gavel or ideal (default: sweepq)"},
      {"--ideal", "", "The same as --mechanism ideal"},
      {"-i,--round", "TIME", "The length of a round (default: 6m)"},
      {"--preemption-cost", "TIME", "What a job loses each time it starts again (default: 0)"},
      {"--global-queue", "", "In Gavel's rounds, rank the claims to all GPU types as one list"},
      {"-t,--trace", "FILE", "The jobs: one of Gavel's traces, or CSV"},
      {"--skip-unrunnable", "", "Leave out jobs that could never run"},
      {"-s,--window-start", "JOB", "Measure from this job on"},
      {"-e,--window-end", "JOB", "Measure the jobs before this one, and stop when they are done"},
      {"--jobs", "LIST", "Generate this many jobs; without a load, all arrive at once"},
      {"--jobs-per-hour", "LIST", "The load, such as 1,2,3 or FIRST:LAST:HOW_MANY"},
      {"--lam,--mean-gap", "LIST", "The load, as seconds between arrivals"},
      {"-m,--multi-gpu", "", "Generate jobs of 1, 2, 4 and 8 GPUs"},
      {"--scales", "GPUS=CHANCE,...", "Generate jobs of these sizes"},
      {"-f,--duration", "LIST", "Generate jobs that take one of these times on the fastest type"},
      {"--multi-priority", "", "Give a fifth of the generated jobs weight 5"},
      {"--slos", "", "Give generated jobs deadlines"},
      {"--steady-state", "", "Start with enough generated jobs to fill the cluster"},
      {"--price", "TYPE=DOLLARS,...", "Flat prices for each GPU-hour"},
      {"--price-logs", "DIR", "Spot price logs of AWS and Azure"},
      {"--clouds", "LIST", "The cheapest of aws, azure and gcp counts (default: those with logs)"},
      {"--profiling-fraction", "LIST", "Estimate shared rates from this part of the measurements"},
      {"--reference-models", "LIST", "Estimate them by this many reference job types"},
      {"--checkpoint", "PATH", "Resume from here; or, with --checkpoint-at, save here"},
      {"--checkpoint-at", "JOB", "Save when this job arrives"},
      {"--timeout", "TIME", "Give up on a run after this much real time"},
      {"--cutoffs", "FILE", "JSON: for each cluster and policy, the load from which to skip runs"},
      {"-j,--threads", "N", "Runs at once (default: one for each core)"},
      {"--csv", "FILE", "Write a row for each run"},
      {"--plot", "FILE", "Write an SVG of average JCT against load"},
      {"-l,--log-dir", "DIR", "Write a log for each run"},
      {"--per-job", "PATH", "Write each measured job's completion time, as CSV"},
      {"--timeline", "PATH", "Write when and where each job ran, as CSV"},
      {"--write-trace", "PATH", "Write the jobs as a trace"},
      {"-v,--verbose", "", "Tell of each arrival and completion"},
      {"--show-rounds", "", "Show who runs where in each round, and why"},
      {"-d,--debug", "", "Like --show-rounds, and wait for Enter after each"},
  };
  return flags;
}

const std::vector<std::string>& SimulateFlags::all(std::string_view flag) const {
  const auto found = options_.find(flag);
  invariant(found != options_.end(), "every flag of simulate is in its table");
  return found->second;
}

std::optional<std::string> SimulateFlags::text(std::string_view flag) const {
  const std::vector<std::string>& values = all(flag);
  if (values.size() > 1) {
    throw Error({std::string(flag)}, "it is given more than once", "keep one");
  }
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<Duration> SimulateFlags::duration(std::string_view flag) const {
  const std::optional<std::string> given = text(flag);
  const std::optional<Duration> duration = given ? parse_duration(*given) : std::nullopt;
  if (given && (!duration || to_seconds(*duration) > sim::longest_time)) {
    refuse_value(flag, *given, "give a time such as 90, 6m or 1h30m");
  }
  return duration;
}

std::optional<std::size_t> SimulateFlags::count(std::string_view flag, std::size_t least) const {
  const std::optional<std::string> given = text(flag);
  return given ? std::optional(as_count(as_number(*given, flag), flag, least)) : std::nullopt;
}

std::vector<std::string> SimulateFlags::words(std::string_view flag) const {
  std::vector<std::string> words;
  for (const std::string& value : all(flag)) {
    for (const std::string_view word : split(value, ',')) {
      words.emplace_back(trim(word));
    }
  }
  return words;
}

std::vector<double> SimulateFlags::numbers(std::string_view flag) const {
  std::vector<double> numbers;
  for (const std::string& item : words(flag)) {
    if (item.find(':') != std::string::npos || item.find("..") != std::string::npos) {
      add_range(item, flag, numbers);
    } else {
      numbers.push_back(as_number(item, flag));
    }
  }
  return numbers;
}

std::vector<std::size_t> SimulateFlags::counts(std::string_view flag, std::size_t least) const {
  std::vector<std::size_t> counts;
  for (const double number : numbers(flag)) {
    counts.push_back(as_count(number, flag, least));
  }
  return counts;
}

void SimulateFlags::refuse_any(std::initializer_list<std::string_view> flags,
                               std::string_view reason) const {
  for (const std::string_view flag : flags) {
    if (has(flag)) {
      throw Error({std::string(flag)}, reason, "remove it");
    }
  }
}

void refuse_value(std::string_view flag, std::string_view value, std::string_view advice) {
  throw Error({std::string(flag)}, fmt::format("cannot use '{}'", value), advice);
}

std::vector<std::pair<std::string, double>> parse_amounts(std::string_view text,
                                                          std::string_view flag) {
  if (const auto parts = split(text, ':');
      parts.size() == 3 && text.find('=') == std::string_view::npos) {
    return {{"v100", as_number(parts[0], flag)},
            {"p100", as_number(parts[1], flag)},
            {"k80", as_number(parts[2], flag)}};
  }
  std::vector<std::pair<std::string, double>> amounts;
  for (const std::string_view item : split(text, ',')) {
    const std::size_t equals = item.rfind('=');
    const std::string name(trim(item.substr(0, equals)));
    if (equals == std::string_view::npos || name.empty()) {
      refuse_value(flag, item, "write NAME=NUMBER, with commas between several");
    }
    if (std::ranges::any_of(amounts, [&](const auto& earlier) { return earlier.first == name; })) {
      refuse_value(flag, text, fmt::format("name {} only once", name));
    }
    amounts.emplace_back(name, as_number(item.substr(equals + 1), flag));
  }
  return amounts;
}

std::size_t as_count(double number, std::string_view flag, std::size_t least) {
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > largest_count) {
    refuse_value(flag, fmt::format("{}", number),
                 fmt::format("give a whole number from {} to {}", least, largest_count));
  }
  return static_cast<std::size_t>(number);
}

}  // namespace sweepq
