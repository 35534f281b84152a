#include "import/notebook/parameter_cell.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "spec/definition.h"

namespace sweepq::papermill {
namespace {

/// One at the top level of a cell, with all that is indented under it.
struct CellStatement {
  /// The variables that it sets, as `lr = 0.1`, `lr: float = 0.1` and R's `lr <- 0.1` do.
  std::vector<std::string> targets;
  /// The rest of it.
  std::string code;

  bool reads(const std::string& name) const {
    return RE2::PartialMatch(code,
                             R"((^|[^\w.]))" + RE2::QuoteMeta(name) + R"(\b\s*($|[^=\s]|==))");
  }

  bool has_only_constants() const {
    static const RE2 constants(R"(([-+*/\s\d_.,()\[\]]|\d[eE]|""|True|False|None)+)");
    return RE2::FullMatch(code, constants);
  }
};

/// Without its comments, and with nothing in its strings but the fields of f-strings.
std::string bare_code_of(const CodeCell& cell) {
  static const RE2 token(R"re((?s)(.*?)(#[^\n]*|(\b[rR]?[fF][rR]?)?(?:""".*?"""|'''.*?'''|)re"
                         R"re("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')))re");
  static const RE2 outside_fields(R"((^|\})[^{]*)");
  re2::StringPiece rest = cell.source;
  std::string code;
  std::string before;
  std::string text;
  for (std::string prefix; RE2::Consume(&rest, token, &before, &text, &prefix);) {
    code += before;
    if (!prefix.empty()) {
      RE2::GlobalReplace(&text, outside_fields, " ");
      code += text;
    } else if (!text.starts_with('#')) {
      code += R"("")";
    }
  }
  return code.append(rest.data(), rest.size());
}

std::vector<CellStatement> statements_in(std::span<const CodeCell> cells) {
  static const RE2 assignment(R"((?s)([\pL_][\pL\w, \t]*)(?::[^=\n]+)?(?:=|<-)([^=].*))");
  std::vector<CellStatement> statements;
  for (const CodeCell& cell : cells) {
    std::string code = bare_code_of(cell);
    RE2::GlobalReplace(&code, R"(\n+([\s)\]}]))", R"( \1)");
    RE2::GlobalReplace(&code, R"(;\s*)", "\n");
    for (const std::string_view line : split(code, '\n')) {
      CellStatement& statement =
          statements.emplace_back(CellStatement{.code = std::string(trim(line))});
      for (std::string targets;
           RE2::FullMatch(std::string(statement.code), assignment, &targets, &statement.code);) {
        for (const std::string_view target : split(targets, ',')) {
          statement.targets.emplace_back(trim(target));
        }
        statement.code = trim(statement.code);
      }
    }
  }
  return statements;
}

void require_default(const std::string& parameter, const std::vector<CellStatement>& defaults,
                     const std::string& name) {
  std::vector<std::string> known;
  for (const CellStatement& statement : defaults) {
    known.insert(known.end(), statement.targets.begin(), statement.targets.end());
  }
  if (!is_among(parameter, known)) {
    throw Error({name}, "the cell with the tag `parameters` does not set " + in_quotes(parameter),
                nearest(parameter, known) ? suggest(parameter, known)
                                          : "give it its default there, and in no later cell");
  }
}

/// As `steps = 1000 // batch` does, in the same cell as `batch = 32`.
void refuse_use_of_default(const std::vector<std::string>& parameters,
                           const CellStatement& statement, const std::string& name) {
  static const RE2 harmless(R"((def|async|print|display|assert|import|from)\b.*|\w+)");
  const auto is_swept = [&](const std::string& one) { return is_among(one, parameters); };
  const auto read = std::ranges::find_if(
      parameters, [&](const std::string& one) { return statement.reads(one); });
  if (read == parameters.end() ||
      (statement.targets.empty() ? RE2::FullMatch(statement.code, harmless)
                                 : std::ranges::all_of(statement.targets, is_swept))) {
    return;
  }
  throw Error(
      {name},
      fmt::format("the cell with the tag `parameters` uses {} before a trial's value is set",
                  in_quotes(*read)),
      fmt::format("move {} to a later cell",
                  statement.targets.empty()
                      ? "what uses it"
                      : "the line that sets " + in_quotes(statement.targets.front())));
}

void refuse_second_default(const std::string& parameter, const std::vector<CellStatement>& later,
                           const std::string& name) {
  const auto first = std::ranges::find_if(later, [&](const CellStatement& statement) {
    return statement.reads(parameter) || is_among(parameter, statement.targets);
  });
  if (first != later.end() && first->has_only_constants()) {
    throw Error({name},
                fmt::format("a later cell sets {} again before it is used, so each trial would get "
                            "that value",
                            in_quotes(parameter)),
                "set it only in the cell with the tag `parameters`");
  }
}

}  // namespace

Notebook required_notebook(const Path& file, const std::string& name) {
  require_file(file, name, {});
  std::optional<Notebook> notebook = read_notebook(file);
  if (!notebook) {
    throw Error({name}, "this cannot be read as a notebook",
                "open it in Jupyter, and save it again");
  }
  return std::move(*notebook);
}

std::vector<std::string> check_parameters(const Path& file, const std::string& name,
                                          const std::vector<std::string>& parameters) {
  const std::vector<CodeCell> cells = required_notebook(file, name).cells;
  if (parameters.empty()) {
    return {};
  }
  const auto tagged = std::ranges::find_if(cells, &CodeCell::has_parameters);
  if (tagged == cells.end()) {
    throw Error({name},
                "no cell has the tag `parameters`, so the notebook would keep its own values",
                fmt::format("add that tag to the cell that sets {} (in JupyterLab, under "
                            "Property Inspector)",
                            parameters.front()));
  }
  const std::vector<CellStatement> defaults = statements_in({tagged, tagged + 1});
  const std::vector<CellStatement> later = statements_in({tagged + 1, cells.end()});
  for (const std::string& parameter : parameters) {
    require_default(parameter, defaults, name);
    refuse_second_default(parameter, later, name);
  }
  std::vector<std::string> booleans;
  for (const CellStatement& statement : defaults) {
    refuse_use_of_default(parameters, statement, name);
    if (is_listed(statement.code, "True False")) {
      booleans.insert(booleans.end(), statement.targets.begin(), statement.targets.end());
    }
  }
  return booleans;
}

}  // namespace sweepq::papermill
