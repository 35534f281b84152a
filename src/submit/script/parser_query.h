#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/child.h"
#include "import/hydra/configs.h"

// Asks a script's own parser about its options, without running the script: see ask_parser/.

namespace sweepq {

struct BooleanQuestion {
  /// Without its dashes.
  std::string option;
  bool value = false;
  /// What the command says for this value so far.
  std::vector<std::string> written;
  /// The user chose those words.
  bool is_explicit = false;
  /// A value such as `0`, which is no boolean, but must not arrive as true. Empty for a boolean.
  std::string text;
};

struct ParserQuestion {
  /// The command. `{args}` stays as it is, after the config files that it passes.
  std::vector<std::string> words;
  /// The parameters that it may have an option for.
  std::vector<std::string> names;
  std::vector<BooleanQuestion> booleans;
  /// The parameters that `{args}` passes.
  std::vector<std::string> passed;
  /// Parameters that the command may only seem to pass, with the options that it gives them to.
  std::map<std::string, std::vector<std::string>> given_to;
};

struct BooleanAnswer {
  /// Words that give the value, if it is settled. They are those written, if they do.
  std::vector<std::string> words;
  bool is_settled = false;
  /// Whether the parser has the option.
  bool is_found = false;
};

struct ParserAnswer {
  enum class Parser : std::uint8_t { unknown, missing, hand_written, argparse, hydra, other };

  Parser parser = Parser::unknown;
  /// Whether it has an option for a name. Those that we could not tell are left out.
  std::map<std::string, bool> takes;
  /// One for each question.
  std::vector<BooleanAnswer> booleans;
  /// For those of `given_to` that it has an option for: whether the script gets the value.
  std::map<std::string, bool> is_given;
  /// For those of `passed`: the words of the command or a wrapper that overrule `{args}`.
  std::map<std::string, std::vector<std::string>> overruling;
  /// It is jsonargparse, which LightningCLI uses.
  bool is_jsonargparse = false;
  bool takes_lists_whole = false;
  /// It takes Hugging Face's `--resume_from_checkpoint`, and does not pass that on to `train`.
  bool ignores_resume_flag = false;
  hydra::App hydra;
  /// The keys of a Hydra app's config that hold `true` or `false`.
  std::vector<std::string> boolean_keys;
};

/// Uses the first of the Pythons that gives an answer, with that folder and those variables.
ParserAnswer ask_parser(const ParserQuestion& question, const std::vector<std::string>& pythons,
                        const Path& folder, const Variables& variables);

}  // namespace sweepq
