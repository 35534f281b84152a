#include "import/autoexperiment/selection.h"

#include <algorithm>

#include "base/child.h"
#include "base/text.h"
#include "import/autoexperiment/substitution.h"
#include "spec/flags.h"

namespace sweepq::autoexperiment {
namespace {

bool has(const std::vector<std::string>& texts, const std::string& text) {
  return std::ranges::find(texts, text) != texts.end();
}

Filter read_filter(const std::string& text) {
  check_flag_text(text, "a filter");
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw Error(in_quotes(text) + " is not a filter", "write it like model=small,large");
  }
  const auto values = split(std::string_view(text).substr(equals + 1), ',');
  return {text.substr(0, equals), {values.begin(), values.end()}};
}

}  // namespace

Selection::Selection(const std::vector<std::string>& filters, std::optional<std::string> command)
    : command_(std::move(command)), seen_(filters.size()) {
  std::ranges::transform(filters, std::back_inserter(filters_), read_filter);
}

bool Selection::takes(const JobVariables& job) {
  constexpr std::size_t most_remembered = 12;
  if (names_.empty()) {
    names_ = job.names();
  }
  bool passes = true;
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    const Variable* variable = job.find(filters_[i].name);
    if (variable == nullptr) {
      passes = false;
      continue;
    }
    const std::string text = expr::str(variable->value);
    const bool matches = has(filters_[i].values, text);
    if ((matches || seen_[i].size() < most_remembered) && !has(seen_[i], text)) {
      seen_[i].push_back(text);
    }
    passes = passes && matches;
  }
  passes = passes && (!command_ || command_agrees(job));
  has_taken_ = has_taken_ || passes;
  return passes;
}

bool Selection::command_agrees(const JobVariables& job) const {
  const SourcePosition where{"--filter-cmd"};
  const std::string line = join(fill_strictly(*command_, where, job), "");
  const Finished finished = run_command({{"bash", "-c", line}, Variables::current()}, 10min);
  if (!finished.exit_code) {
    throw Error(where, in_quotes(line) + " gave no answer in ten minutes", "use a quicker test");
  }
  return finished.succeeded();
}

void Selection::require_some() const {
  if (has_taken_) {
    return;
  }
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    const Filter& filter = filters_[i];
    if (seen_[i].empty()) {
      throw Error("no variable is called " + in_quotes(filter.name), suggest(filter.name, names_));
    }
    if (std::ranges::find_first_of(seen_[i], filter.values) == seen_[i].end()) {
      throw Error("no job has " + in_quotes(filter.name + "=" + join(filter.values, ",")),
                  "spell the value as Python prints it, such as " + join(seen_[i], ", "));
    }
  }
  throw Error("no job passes all the filters", "`sweepq plan` without them lists the jobs");
}

}  // namespace sweepq::autoexperiment
