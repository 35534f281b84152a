#include "results/schedule.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "results/wording.h"

namespace sweepq {

std::vector<ScheduleStage> schedule_of(const TrialRow& row) {
  if (row.ancestry.empty()) {
    return {};
  }
  return ancestry_in(decode_origin(row.ancestry))
      .followed_by(row.trial, decode_params(row.params), row.metrics.curve)
      .stages;
}

std::vector<ScheduleStage> changes_of(const TrialRow& row) {
  const std::vector<ScheduleStage> whole = schedule_of(row);
  const auto is_constant = [&](const Param& param) {
    return whole.size() > 1 && std::ranges::all_of(whole, [&](const ScheduleStage& stage) {
             return std::ranges::count(stage.params, param) > 0;
           });
  };
  std::vector<ScheduleStage> changes = whole;
  for (ScheduleStage& stage : changes) {
    std::erase_if(stage.params, is_constant);
  }
  return changes;
}

std::string describe_parent(const TrialRow& row) {
  const std::optional<TrialId> parent = parent_in(decode_origin(row.ancestry));
  return parent ? short_name(*parent) : "";
}

std::vector<std::string> describe_schedule(const TrialRow& row, const std::string& counter) {
  std::vector<std::string> lines;
  for (const ScheduleStage& stage : changes_of(row)) {
    lines.push_back(fmt::format(
        "{}: {} ({})",
        stage.first_step ? fmt::format("from {} {:.10g}", counter, *stage.first_step) : "then",
        describe_params(encode_params(stage.params)), short_name(stage.trial)));
  }
  return lines;
}

std::string schedule_as_json_members(const TrialRow& row) {
  std::vector<std::string> stages;
  for (const ScheduleStage& stage : schedule_of(row)) {
    stages.push_back(fmt::format(
        R"({{"trial":"{}","first_step":{},"params":{}}})", to_string(stage.trial),
        stage.first_step ? fmt::to_string(*stage.first_step) : "null", to_json_text(stage.params)));
  }
  return stages.empty() ? ""
                        : fmt::format(R"(,"parent":"{}","schedule":[{}])",
                                      to_string(parent_in(decode_origin(row.ancestry)).value()),
                                      join(stages, ","));
}

}  // namespace sweepq
