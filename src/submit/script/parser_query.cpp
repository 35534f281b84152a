#include "submit/script/parser_query.h"

#include <array>
#include <utility>

#include "base/enum_names.h"
#include "base/json.h"

namespace sweepq {
namespace {

constexpr auto asking_modules = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "ask_parser.inc"
});

constexpr auto parser_names = name_values<ParserAnswer::Parser>(
    "unknown", "missing", "hand_written", "argparse", "hydra", "other");

}  // namespace

namespace hydra {
SWEEPQ_JSON_FIELDS(App, folders, config_name, stored, stored_keys, has_no_others)
}  // namespace hydra

SWEEPQ_JSON_FIELDS(BooleanQuestion, option, value, written, is_explicit, text)
SWEEPQ_JSON_FIELDS(ParserQuestion, words, names, booleans, passed, given_to)
SWEEPQ_JSON_NAMES(ParserAnswer::Parser, parser_names)
SWEEPQ_JSON_FIELDS(BooleanAnswer, words, is_settled, is_found)
SWEEPQ_JSON_FIELDS(ParserAnswer, parser, takes, booleans, is_given, overruling, is_jsonargparse,
                   takes_lists_whole, ignores_resume_flag, hydra)

ParserAnswer ask_parser(const ParserQuestion& question, const std::vector<std::string>& pythons,
                        const Path& folder, const Variables& variables) {
  ParserAnswer none{.booleans = std::vector<BooleanAnswer>(question.booleans.size())};
  if (!fs::is_directory(folder)) {
    none.parser = ParserAnswer::Parser::missing;
    return none;
  }
  const TemporaryFolder modules;
  for (const auto& [name, text] : asking_modules) {
    replace_file(modules.path() / name, text);
  }
  for (const std::string& python : pythons) {
    const ChildCommand command{.argv = {python, "-B", modules.path() / "ask.py", to_text(question)},
                               .variables = variables,
                               .workdir = folder};
    if (!find_program(command)) {
      continue;
    }
    const Finished finished = run_command(command, 30s);
    if (const std::optional<Json> json = parse_json(finished.output);
        json && json->contains("booleans")) {
      return json->get<ParserAnswer>();
    }
    if (!finished.exit_code) {
      break;
    }
  }
  return none;
}

}  // namespace sweepq
