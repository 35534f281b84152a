#include "submit/script/hydra_lookup.h"

#include <algorithm>

#include "code/mentions.h"
#include "import/hydra/multirun.h"
#include "spec/fields.h"

namespace sweepq {
namespace {

hydra::ScriptFinding finding_from(const ParserAnswer& answer) {
  using Parser = ParserAnswer::Parser;
  if (answer.parser != Parser::hydra) {
    return {.has_other_parser =
                answer.parser != Parser::unknown && answer.parser != Parser::missing};
  }
  return {answer.hydra};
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

void add_what_hydras_config_shows(ParserAnswer& answer, const ParserQuestion& question) {
  std::vector<hydra::Override> overrides;
  for (const std::string& word : question.words) {
    if (std::optional<hydra::Override> override = hydra::parse_override(word, {})) {
      overrides.push_back(std::move(*override));
    }
  }
  const std::map<std::string, Node> keys = hydra::compose(answer.hydra, overrides).keys;
  // The rest of a dotted name may come from a config that a parameter chooses.
  const auto is_key = [&keys](const std::string& name) {
    return name.starts_with('+') || keys.contains(name.substr(0, name.find('.'))) ||
           keys.contains(name);
  };
  for (const std::string& name : question.names) {
    if (is_key(name)) {
      answer.takes[name] = true;
    }
  }
  std::erase_if(answer.is_given,
                [&](const auto& one) { return !one.second && !is_key(one.first); });
  for (const auto& [key, value] : keys) {
    if (!value.quoted && parse_value(value.text).kind == Value::Kind::boolean) {
      answer.boolean_keys.push_back(key);
    }
  }
}

}  // namespace sweepq
