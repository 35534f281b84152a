#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "spec/script_parser.h"
#include "spec/template.h"
#include "spec/value.h"

namespace sweepq {

/// How `{args}` writes a step's parameters.
struct Arguments {
  using Names = std::set<std::string, std::less<>>;

  /// As in the `Definition`.
  bool is_verbatim = false;
  ScriptParser parser;
  /// Those of the command's `{args}`: empty for the plain one, `equals`, `hydra` or `papermill`.
  Names styles;
  /// The parameters that it leaves out.
  Names left_out;
  /// Those that it passes although the command has them in longer words or other options.
  Names also_named;
  /// Values such as "[a]" and "10" that were put in quotes to say that they are text.
  Names quoted_texts;
  SourcePosition where;

  /// Throws for a value that no program could tell from an option.
  Words words_for(const Param& param, std::string_view style) const;

  /// 0 if the trial's words are those of a verbatim command, and else a hash of those that differ.
  std::uint64_t hash_of_changes(const Params& params) const;

 private:
  Words unlike_options(Words words, const std::string& name) const;
};

/// Whether `{args}` can have this after its colon.
bool is_args_style(std::string_view format);

/// Moves each parameter such as `model.lr` behind `model`, which would otherwise overrule it.
Params with_sections_first(const Params& params);

/// The words of a verbatim command, which take no account of how the program reads them.
Words verbatim_words(const Param& param, std::string_view style);

/// `-1e-3` as `-0.001`, which argparse does not take for an option. Other words stay as they are.
std::string without_exponent_if_negative(const std::string& word);

}  // namespace sweepq
