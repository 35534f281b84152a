#pragma once

#include <map>
#include <string>
#include <vector>

namespace sweepq {

/// What was learnt of the user's script when its step was submitted. It is stored with the step, so
/// that every host, and every later release, writes the same command line.
struct ScriptParser {
  /// By `name=true`, `name=false` or `name=0`, the words that say so, if not the usual ones.
  std::map<std::string, std::vector<std::string>> booleans;
  /// Parameters that the command has in longer words, and that the script has no option for.
  std::vector<std::string> not_taken;
  /// Parameters that the command gives to other options, though the script has one for them.
  std::vector<std::string> also_taken;
  /// It takes `-1e-3` for an option, wherever that stands.
  bool is_argparse = false;
  /// It has no parser, so it may not know `--name=value`.
  bool is_hand_written = false;
  /// It takes `name=value`, and no `--name`.
  bool is_hydra = false;
  /// It reads values as YAML, and a section's option overrules those before it, as in LightningCLI.
  bool is_jsonargparse = false;
  /// It takes a list as one word, `[a,b]`, as jsonargparse mostly does.
  bool takes_lists_whole = false;

  bool operator==(const ScriptParser&) const = default;
};

}  // namespace sweepq
