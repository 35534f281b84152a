#include "submit/script/unset_options.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "spec/mentions.h"
#include "spec/notation.h"
#include "spec/shell_commands.h"
#include "spec/usage.h"

namespace sweepq {
namespace {

/// What one call does with a parameter.
struct CallsUse {
  const PlacedCall* placed = nullptr;
  /// The options that it gives the value to. An empty one stands for a word by itself.
  Words options;
  bool has_args = false;
  bool has_option = false;
  bool is_given = false;
  bool is_hydra = false;

  bool lacks_value() const { return has_option && !is_given; }
};

using CallsUses = std::vector<CallsUse>;

/// As in `GPU={gpu}`, `{lr:str}` and `--lr 1e-{lr}`, the user has said how the program gets it.
/// But to Hydra, `name={lr}` is what `--name {lr}` is to others.
bool settles_the_matter(const Mention& mention, const PlacedCall& placed,
                        const ScriptAsker& asker) {
  return !mention.word.is_lone_placeholder() || mention.placeholder.is_raw() ||
         is_notation(mention.placeholder.format) ||
         (mention.is_joined && !mention.option.starts_with('-') &&
          (has_own_option(mention) || !asker.may_run_wrapper_or_hydra(placed)));
}

/// One for each call. None if there is no doubt that the value arrives.
CallsUses uses_in_doubt(const std::string& name, const ScriptAsker& asker) {
  CallsUses uses;
  for (const PlacedCall& placed : asker.calls()) {
    CallsUse& use = uses.emplace_back(CallsUse{.placed = &placed});
    use.has_args = style_of_args(placed.call) && !is_shell_tool(placed.call.argv());
    for (const Mention& mention : mentions_in(placed.call)) {
      if (mention.placeholder.name != name || mention.use != Use::value) {
        continue;
      }
      if (settles_the_matter(mention, placed, asker)) {
        return {};
      }
      use.options.push_back(mention.option);
      use.is_given |= has_own_option(mention);
    }
    use.has_option = use.is_given;
  }
  const bool is_named =
      std::ranges::any_of(uses, [](const auto& use) { return !use.options.empty(); });
  const bool args_may_lack_it =
      std::ranges::any_of(uses, [](const auto& use) { return use.has_args && !use.is_given; });
  return is_named && (args_may_lack_it || std::ranges::none_of(uses, &CallsUse::is_given))
             ? uses
             : CallsUses{};
}

void ask_about_uses(std::map<std::string, CallsUses>& uses, const ScriptAsker& asker) {
  for (std::size_t place = 0; place < asker.calls().size(); ++place) {
    const PlacedCall& placed = asker.calls()[place];
    ParserQuestion question;
    for (const auto& [name, of_calls] : uses) {
      if (!of_calls[place].is_given) {
        question.given_to[name] = of_calls[place].options;
      }
    }
    if (question.given_to.empty() || is_shell_tool(placed.call.argv()) ||
        (placed.call.shell_text() != nullptr && !style_of_args(placed.call))) {
      continue;
    }
    for (const ParserAnswer& answer : asker.ask(question, placed)) {
      for (const auto& [name, is_given] : answer.is_given) {
        CallsUse& use = uses.at(name)[place];
        use.is_given = is_given && !use.lacks_value();
        use.has_option = true;
        use.is_hydra = answer.parser == ParserAnswer::Parser::hydra;
      }
    }
  }
}

/// A program without `{args}` is at fault only if no other gets the value, and the value first
/// turns up in its own words or after them. Otherwise an earlier program may be the one meant.
const CallsUse* use_at_fault(const CallsUses& uses) {
  const bool is_given = std::ranges::any_of(uses, &CallsUse::is_given);
  bool was_named = false;
  for (const CallsUse& use : uses) {
    if (use.lacks_value() && (use.has_args || !(is_given || was_named))) {
      return &use;
    }
    was_named |= !use.options.empty();
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> find_unset_options(const ScriptAsker& asker) {
  std::map<std::string, CallsUses> uses;
  for (const std::string& name : asker.names()) {
    if (CallsUses found = uses_in_doubt(name, asker); !found.empty()) {
      uses.emplace(name, std::move(found));
    }
  }
  ask_about_uses(uses, asker);

  const Command& command = asker.step().recipe.command;
  std::vector<std::string> unset;
  for (const auto& [name, of_calls] : uses) {
    const CallsUse* fault = use_at_fault(of_calls);
    if (fault == nullptr) {
      continue;
    }
    const auto suits_args = [](const CallsUse& use) { return !use.has_args || use.has_option; };
    if (fault->has_args && std::ranges::all_of(of_calls, suits_args)) {
      unset.push_back(name);
    } else if (names_only_in_command(asker.step(), asker.document()).contains(name)) {
      throw Error(
          command.where(),
          fmt::format("the script has an option for {}, which this command does not set", name),
          fmt::format(
              "write {0}, or if the program does read it where it stands, write "
              "{{{1}:str}} there",
              line_with(command, fault->placed->call, words_that_pass(name, fault->is_hydra)),
              name));
    }
  }
  return unset;
}

}  // namespace sweepq
