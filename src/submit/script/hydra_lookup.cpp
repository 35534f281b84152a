#include "submit/script/hydra_lookup.h"

#include <algorithm>

#include "code/mentions.h"
#include "import/hydra/multirun.h"
#include "spec/fields.h"
#include "submit/script/parser_query.h"

namespace sweepq {
namespace {

hydra::ScriptFinding finding_from(const ParserAnswer& answer) {
  using Parser = ParserAnswer::Parser;
  if (answer.parser != Parser::hydra) {
    return {.has_other_parser =
                answer.parser != Parser::unknown && answer.parser != Parser::missing};
  }
  const HydraAnswer& app = answer.hydra;
  return {hydra::App{
      {app.folders.begin(), app.folders.end()}, app.config_name, app.stored, app.has_no_others}};
}

}  // namespace

void take_sweeps_from_hydra(Definition& step, const Workspace& workspace, Remarks& remarks) {
  const Path start = workspace.project() / step.folder;
  const auto look_at = [&](const Words& words, const Path& folder) {
    Words pythons;
    if (const Node* venv = setting(step.document, "venv")) {
      pythons.push_back(start / venv->text / "bin/python");
    }
    std::ranges::copy_if(words, std::back_inserter(pythons), is_python);
    pythons.emplace_back("python3");
    return finding_from(ask_parser({.words = words}, pythons, folder, Variables::current()));
  };
  hydra::expand_multirun(step, start, look_at, remarks);
}

}  // namespace sweepq
