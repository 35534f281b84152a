#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/workspace.h"
#include "cli/ranking.h"
#include "cli/sheet.h"

namespace sweepq {

/// All of an experiment's trials, in its own order. `source` is a Client or a Reader.
template <class Source>
ResultSet fetch_results(Source& source, const std::string& experiment) {
  ResultSet set;
  for (ResultsRequest request{experiment};;) {
    ResultsReply page = source.ask(request);
    set.layout = std::move(page.layout);
    if (page.trials.empty()) {
      return set;
    }
    request.after_position = page.trials.back().position;
    for (TrialRow& row : page.trials) {
      Params params = decode_params(row.params);
      set.results.push_back({std::move(row), std::move(params)});
    }
  }
}

struct GroupSet {
  Layout layout;
  std::vector<ResultGroup> groups;
};

/// JSON and CSV put all experiments in one document. The others give each its own table.
void print_results(std::span<const ResultSet> sets, Format format, const Workspace& workspace);
void print_groups(std::span<const GroupSet> sets, Format format);

/// `{"loss":0.5}`. JSON has no NaN or infinity, so those are null.
std::string metrics_as_json(const Metrics& metrics);

/// Prints `[`, then one element to a line, then `]`, without holding them all.
class JsonArrayPrinter {
 public:
  void add(std::string_view element);
  void finish() const;

 private:
  bool is_empty_ = true;
};

std::string json_string(std::string_view text);

}  // namespace sweepq
