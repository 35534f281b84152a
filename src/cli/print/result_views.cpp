#include "cli/print/result_views.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "base/utf8.h"
#include "cli/print/terminal.h"
#include "results/aggregates.h"
#include "results/code_labels.h"
#include "results/row_json.h"
#include "results/schedule.h"
#include "results/wording.h"
#include "runner/log_reader.h"
#include "spec/job_list.h"

namespace sweepq {
namespace {

/// Names in order of first appearance.
class Names {
 public:
  void add(const std::string& name) {
    if (!has(name)) {
      names_.push_back(name);
    }
  }
  bool has(const std::string& name) const {
    return std::ranges::find(names_, name) != names_.end();
  }
  auto begin() const { return names_.begin(); }
  auto end() const { return names_.end(); }

 private:
  std::vector<std::string> names_;
};

/// The parameters and metrics that a sheet has columns for.
struct Columns {
  Names params;
  Names metrics;
  /// The metrics that are followed by the step at which they were reached.
  Names peaks;
  Names verdicts;
  bool has_code = false;
  bool has_parents = false;

  void add(const Layout& layout) {
    for (const Objective& objective : layout.objectives()) {
      metrics.add(objective.metric);
    }
    for (const std::string& name : verdict_names(layout)) {
      verdicts.add(name);
    }
    for (const std::string& name : layout.metrics) {
      metrics.add(name);
    }
  }

  template <class MetricMap>
  void add(const Params& its_params, const MetricMap& its_metrics) {
    for (const Param& param : its_params) {
      params.add(param.name);
    }
    for (const auto& [name, value] : its_metrics) {
      metrics.add(name);
    }
  }
};

/// Adds a heading, with a prefix if the name is taken.
void add_heading(Sheet& sheet, const std::string& name, std::string_view prefix) {
  constexpr std::array later{"attempts", "exit_code", "seconds", "dir", "time"};
  const bool is_taken =
      std::ranges::count(sheet.header, name) > 0 || std::ranges::count(later, name) > 0;
  sheet.header.push_back(is_taken ? std::string(prefix) + name : name);
}

Cell param_cell(const Params& params, const std::string& name, Format format) {
  constexpr std::size_t widest_on_terminal = 60;
  const Value* value = find_value(params, name);
  const std::string text = value == nullptr ? "" : to_string(*value);
  return {format == Format::table && is_terminal(stdout) ? shorten(text, widest_on_terminal)
                                                         : text};
}

std::string metric_text(double value, Format format) {
  return format == Format::csv ? fmt::to_string(value) : format_metric(value);
}

/// With many parameters, those that are the same in every row only get in the way.
Names varying_params(const Names& all, const std::vector<TrialResult>& results) {
  constexpr std::ptrdiff_t few = 6;
  Names shown;
  for (const std::string& name : all) {
    const auto differs = [&](const TrialResult& result) {
      return param_cell(result.params, name, Format::csv).text !=
             param_cell(results.front().params, name, Format::csv).text;
    };
    if (all.end() - all.begin() <= few || results.size() == 1 ||
        std::ranges::any_of(results, differs)) {
      shown.add(name);
    }
  }
  return shown;
}

/// A logger may record hundreds of metrics, which would bury those that were asked for.
Names metrics_to_show(const Names& all, const Layout& layout) {
  constexpr std::ptrdiff_t few = 6;
  if (layout.metrics.empty() || all.end() - all.begin() - std::ssize(layout.metrics) <= few) {
    return all;
  }
  Columns named;
  named.add(layout);
  return named.metrics;
}

Cell peak_step_cell(const Metrics& metrics, const std::string& name, Format format) {
  const auto peak = metrics.peaks.find(name);
  return format == Format::csv && peak != metrics.peaks.end()
             ? Cell{fmt::to_string(peak->second.step)}
             : Cell{describe_peak_step(metrics, name), Style::dim};
}

/// For a trial or a group.
template <class Judged>
void add_verdict_cells(std::vector<Cell>& cells, const Judged& judged, const Columns& columns) {
  for (const std::string& name : columns.verdicts) {
    const std::optional<bool> verdict = name == "pareto" ? judged.pareto : judged.feasible;
    const Style if_false = name == "pareto" ? Style::dim : Style::bad;
    cells.push_back(verdict ? Cell{fmt::to_string(*verdict), *verdict ? Style::good : if_false}
                            : Cell{});
  }
}

std::vector<Cell> result_cells(const TrialResult& result, const Layout& layout,
                               const Columns& columns, Format format, const Workspace& workspace) {
  const TrialRow& row = result.row;
  const Cell state{std::string(trial_state_names.of(row.state)), style_of(row.state)};
  std::vector<Cell> cells =
      format == Format::csv
          ? std::vector<Cell>{{to_string(row.trial)}, {layout.experiment}, {layout.step}, state}
          : std::vector<Cell>{{short_name(row.trial), Style::dim}, state};
  for (const std::string& name : columns.params) {
    cells.push_back(param_cell(result.params, name, format));
  }
  for (const std::string& name : columns.metrics) {
    const auto metric = row.metrics.find(name);
    cells.push_back({metric == row.metrics.end() ? "" : metric_text(metric->second, format)});
    if (columns.peaks.has(name)) {
      cells.push_back(peak_step_cell(row.metrics, name, format));
    }
  }
  add_verdict_cells(cells, result, columns);
  if (format == Format::csv) {
    cells.insert(cells.end(), {{std::to_string(row.attempts)},
                               {row.exit_code ? std::to_string(*row.exit_code) : ""},
                               {fmt::format("{:.3f}", row.seconds)},
                               {workspace.trial_dir(row.trial)}});
  } else {
    const Duration time(std::llround(row.seconds * 1000));
    cells.push_back({row.attempts == 0 || is_pending(row.state) ? "" : format_duration(time)});
  }
  if (columns.has_code) {
    cells.push_back({code_label(layout, row), Style::caution});
  }
  if (columns.has_parents) {
    cells.push_back({describe_parent(row), Style::dim});
  }
  return cells;
}

Columns result_columns(std::span<const ResultSet> sets, Format format) {
  Columns columns;
  for (const ResultSet& set : sets) {
    columns.add(set.layout);
    columns.has_code = columns.has_code || mixes_versions(set);
    for (const TrialResult& result : set.results) {
      columns.add(format == Format::csv ? result.params : without_script_keys(result.params),
                  result.row.metrics);
      columns.has_parents = columns.has_parents || !result.row.ancestry.empty();
      for (const auto& [name, peak] : result.row.metrics.peaks) {
        columns.peaks.add(name);
      }
    }
  }
  return columns;
}

Sheet results_sheet(std::span<const ResultSet> sets, Format format, const Workspace& workspace) {
  Columns columns = result_columns(sets, format);
  Sheet sheet{{"trial", "experiment", "step", "state"}};
  if (format != Format::csv) {
    sheet.header = {"trial", "state"};
    columns.params = varying_params(columns.params, sets.front().results);
    columns.metrics = metrics_to_show(columns.metrics, sets.front().layout);
  }
  for (const std::string& name : columns.params) {
    add_heading(sheet, name, "params.");
  }
  for (const std::string& name : columns.metrics) {
    add_heading(sheet, name, "metrics.");
    if (columns.peaks.has(name)) {
      sheet.header.push_back(format == Format::csv ? name + "_step" : "at");
    }
  }
  for (const std::string& name : columns.verdicts) {
    add_heading(sheet, name, "trial.");
  }
  if (format == Format::csv) {
    sheet.header.insert(sheet.header.end(), {"attempts", "exit_code", "seconds", "dir"});
  } else {
    sheet.header.emplace_back("time");
  }
  if (columns.has_code) {
    add_heading(sheet, "code", "trial.");
  }
  if (columns.has_parents) {
    add_heading(sheet, "parent", "trial.");
  }
  for (const ResultSet& set : sets) {
    for (const TrialResult& result : set.results) {
      sheet.rows.push_back(result_cells(result, set.layout, columns, format, workspace));
    }
  }
  return sheet;
}

void add_spread_cells(std::vector<Cell>& cells, const ResultGroup& one, const std::string& metric,
                      Format format) {
  const auto found = one.metrics.find(metric);
  const bool has_mean = found != one.metrics.end();
  const std::string mean = has_mean ? metric_text(found->second.mean, format) : "";
  const std::optional<double> deviation = has_mean ? found->second.deviation : std::nullopt;
  if (format == Format::csv) {
    cells.insert(cells.end(), {{mean}, {deviation ? fmt::to_string(*deviation) : ""}});
  } else {
    cells.push_back({deviation ? fmt::format("{} ± {:.3g}", mean, *deviation) : mean});
  }
}

Sheet groups_sheet(std::span<const GroupSet> sets, Format format) {
  Columns columns;
  for (const GroupSet& set : sets) {
    columns.add(set.layout);
    for (const ResultGroup& one : set.groups) {
      columns.add(one.params, one.metrics);
    }
  }
  const bool is_csv = format == Format::csv;
  Sheet sheet{is_csv ? std::vector<std::string>{"experiment", "count"}
                     : std::vector<std::string>{"count"}};
  for (const std::string& name : columns.params) {
    add_heading(sheet, name, "params.");
  }
  for (const std::string& name : columns.metrics) {
    add_heading(sheet, is_csv ? name + "_mean" : name, "metrics.");
    if (is_csv) {
      add_heading(sheet, name + "_std", "metrics.");
    }
  }
  for (const std::string& name : columns.verdicts) {
    add_heading(sheet, name, "group.");
  }
  for (const GroupSet& set : sets) {
    for (const ResultGroup& one : set.groups) {
      std::vector<Cell>& cells = sheet.rows.emplace_back();
      if (is_csv) {
        cells.push_back({set.layout.experiment});
      }
      cells.push_back({std::to_string(one.successes)});
      for (const std::string& name : columns.params) {
        cells.push_back(param_cell(one.params, name, format));
      }
      for (const std::string& name : columns.metrics) {
        add_spread_cells(cells, one, name, format);
      }
      add_verdict_cells(cells, one, columns);
    }
  }
  return sheet;
}

template <class Set, class MakeSheet>
void print_sheets(std::span<const Set> sets, Format format, MakeSheet make_sheet) {
  if (format == Format::csv) {
    print(to_csv(make_sheet(sets)));
    return;
  }
  for (const Set& set : sets) {
    if (sets.size() > 1) {
      const std::string name = title_of(set.layout);
      print(&set == sets.data() ? "" : "\n");
      print(format == Format::table ? paint(printable(name), Style::bold, stdout) + '\n'
                                    : "## " + markdown_text(name) + "\n\n");
    }
    const Sheet sheet = make_sheet(std::span(&set, 1));
    print(format == Format::table ? to_table(sheet) : to_markdown(sheet));
  }
}

template <class Set>
void warn_of_mixed_code(std::span<const Set> sets) {
  for (const Set& set : sets) {
    if (const std::string remark = explain_code_labels(set.layout); !remark.empty()) {
      warn(sets.size() > 1 ? title_of(set.layout) + ": " + remark : remark);
    }
  }
}

}  // namespace

void print_results(std::vector<ResultSet> sets, Format format, const Workspace& workspace) {
  if (format == Format::table || format == Format::markdown) {
    std::ranges::for_each(sets, show_best_if_it_ranks_differently);
  }
  if (format != Format::json) {
    print_sheets<ResultSet>(sets, format, [&](std::span<const ResultSet> some) {
      return results_sheet(some, format, workspace);
    });
    warn_of_mixed_code<ResultSet>(sets);
    return;
  }
  JsonArrayPrinter array;
  for (const ResultSet& set : sets) {
    for (const TrialResult& result : set.results) {
      array.add(result_as_json(result, set.layout, workspace));
    }
  }
  array.finish();
}

void print_groups(std::span<const GroupSet> sets, Format format) {
  if (format != Format::json) {
    print_sheets(sets, format,
                 [&](std::span<const GroupSet> some) { return groups_sheet(some, format); });
    warn_of_mixed_code(sets);
    return;
  }
  JsonArrayPrinter array;
  for (const GroupSet& set : sets) {
    for (const ResultGroup& one : set.groups) {
      array.add(group_as_json(one, set.layout));
    }
  }
  array.finish();
}

std::string quote_log(const Path& log, std::size_t lines, std::FILE* stream) {
  std::string text;
  for (const std::string& line : last_lines(log, lines)) {
    text += paint("    | ", Style::dim, stream) + shorten(printable(line), 300) + '\n';
  }
  return text;
}

void JsonArrayPrinter::add(std::string_view element) {
  print(std::exchange(is_empty_, false) ? "[\n" : ",\n");
  print(element);
}

void JsonArrayPrinter::finish() const {
  print_line(is_empty_ ? "[]" : "\n]");
}

}  // namespace sweepq
