#include "runner/output_sample.h"

#include <algorithm>
#include <cmath>

#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "runner/metric_text.h"

namespace sweepq {
namespace {

std::string first_lines_of(const Path& file) {
  constexpr std::size_t sample_bytes = 1U << 18U;
  std::string text;
  try {
    text = read_if_exists(file, sample_bytes).value_or("");
  } catch (const SystemError&) {
    return {};  // As for metrics, a file that cannot be read reports nothing.
  }
  std::ranges::replace(text, '\r', '\n');
  text.resize(text.rfind('\n') + 1);  // A last line without an end may stop within a number.
  return text;
}

}  // namespace

OutputSample::OutputSample(const AttemptFolder& folder, const std::string& counter,
                           const std::string& pattern) {
  const std::string written = first_lines_of(folder.metrics_file());
  text_ = first_lines_of(folder.log()) + written;

  if (!counter.empty()) {
    const MetricSink keep = [&](std::string_view name, double value) {
      if (name == counter && std::isfinite(value)) {
        steps_[counter].insert(value);
      }
    };
    MetricFinder(counter, pattern).scan(text_, keep);
    for (const std::string_view line : split(written, '\n')) {
      scan_json_metrics(line, keep);
    }
  }
  static const RE2 usual_counter(
      R"re((?i)\b(global_step|total_timesteps|step|iteration|iter|epoch|episode|round))re"
      R"re(["']?[ \t]*[:=|#\[]?[ \t]*["']?(\d+(?:\.\d+)?))re");
  re2::StringPiece rest(text_);
  std::string name;
  for (double value = 0; RE2::FindAndConsume(&rest, usual_counter, &name, &value);) {
    steps_[to_lower(name)].insert(value);
  }
  // These stand apart, since a logger need not count as the output does.
  static const RE2 logged_step(R"re((?m)^\{"source":"([^"]*)","step":([\d.e+]+))re");
  const std::string logged = first_lines_of(folder.logged_file());
  rest = logged;
  for (double value = 0; RE2::FindAndConsume(&rest, logged_step, &name, &value);) {
    steps_["step of " + name].insert(value);
  }
  static const RE2 logged_epoch(R"re((?mi)^\{"source":"([^"]*)".*"epoch":([\d.e+]+))re");
  rest = logged;
  for (double value = 0; RE2::FindAndConsume(&rest, logged_epoch, &name, &value);) {
    steps_["epoch of " + name].insert(value);
  }
}

std::set<std::string> OutputSample::lines() const {
  static const RE2 incidental(
      R"((?i)\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d(:\d\d)?([.,]\d+)?|\b1\d{9}(\.\d+)?\b|)"
      R"([\d.]+ ?(\w*/s|s/\w+|m?s|sec|seconds)\b|\b(attempt|pid|job|port|time|elapsed)\W*[\d.]+)");
  static const RE2 not_the_scripts("^(sweepq|slurmstepd|srun)");
  std::set<std::string> lines;
  for (const std::string_view piece : split(text_, '\n')) {
    if (std::string line(piece); !RE2::PartialMatch(line, not_the_scripts)) {
      RE2::GlobalReplace(&line, incidental, "");
      lines.emplace(trim(line));
    }
  }
  return lines;
}

}  // namespace sweepq
