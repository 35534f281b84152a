#include "results/wording.h"

#include <cmath>

#include <fmt/format.h>

#include "base/text.h"
#include "base/utf8.h"
#include "spec/job_list.h"
#include "spec/target_traits.h"
#include "spec/value.h"

namespace sweepq {

std::string format_metric(double value) {
  const double size = std::abs(value);
  return size >= 1e4 && size < 1e12 ? fmt::format("{:.0f}", value) : fmt::format("{:.5g}", value);
}

Params shown_params(std::string_view encoded) {
  return without_script_keys(decode_params(encoded));
}

std::string describe_params(const std::string& encoded) {
  std::vector<std::string> words;
  for (const Param& param : shown_params(encoded)) {
    words.push_back(param.name + '=' + to_string(param.value));
  }
  return join(words, " ");
}

std::string describe_metrics(const Metrics& metrics) {
  std::vector<std::string> words;
  for (const auto& [name, value] : metrics) {
    const std::string step = describe_peak_step(metrics, name);
    words.push_back(name + '=' + format_metric(value) + (step.empty() ? "" : " (" + step + ')'));
  }
  return join(words, " ");
}

std::string describe_peak_step(const Metrics& metrics, std::string_view name) {
  const auto peak = metrics.peaks.find(name);
  return peak == metrics.peaks.end()
             ? ""
             : peak->second.counter + ' ' + format_metric(peak->second.step);
}

std::string describe_place(const Placement& placement) {
  if (!placement.job.empty()) {
    return "job " + placement.job;
  }
  const std::string gpus = "GPU " + join(gpu_indices(placement), ",");
  if (placement.host.empty() || placement.host == local_name) {
    return placement.gpus.empty() ? "CPU" : gpus;
  }
  return printable(placement.host) + (placement.gpus.empty() ? "" : " " + gpus);
}

std::string fraction_done(const Counts& counts) {
  return fmt::format("{}/{}", counts.total() - counts.pending(), counts.total());
}

std::string describe_counts(const Counts& counts) {
  using enum TrialState;
  std::vector<std::string> parts;
  for (const TrialState state :
       {succeeded, pruned, paused, failed, stopped, skipped, running, queued, waiting}) {
    if (counts[state] > 0) {
      parts.push_back(fmt::format("{} {}", counts[state], trial_state_names.of(state)));
    }
  }
  return parts.empty() ? "no trials" : join(parts, ", ");
}

}  // namespace sweepq
