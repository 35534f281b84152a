#include "submit/script/script_check.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "import/notebook/parameter_cell.h"
#include "spec/fields.h"
#include "spec/links.h"
#include "spec/mentions.h"
#include "spec/messages.h"
#include "spec/notebook.h"
#include "spec/shell_commands.h"
#include "spec/usage.h"
#include "submit/script/boolean_words.h"
#include "submit/script/parser_query.h"
#include "submit/script/script_asker.h"
#include "submit/script/unset_options.h"

namespace sweepq {
namespace {

using Parser = ParserAnswer::Parser;

/// As in `lr{lr}` and `lr_{lr}`, which is how runs are named.
bool follows_own_name(const Mention& mention) {
  const std::string& name = mention.placeholder.name;
  return std::ranges::any_of(std::array{"{", "_{", "-{", "={"}, [&](const char* between) {
    return mention.word.source.find(name + between + name) != std::string::npos;
  });
}

bool has_options_after_args(const Call& call) {
  bool is_after = false;
  for (const Template& word : call.words) {
    if (is_after && (word.source.starts_with('-') || word.source.find('=') != std::string::npos)) {
      return true;
    }
    is_after |= word.source.starts_with("{args");
  }
  return false;
}

bool has_config_after_others(const Words& passed) {
  return std::ranges::count(passed, "config") > 0 && passed.front() != "config";
}

bool has_section_after_its_keys(const Words& passed) {
  for (auto name = passed.begin(); name != passed.end(); ++name) {
    if (std::any_of(passed.begin(), name,
                    [&](const std::string& key) { return key.starts_with(*name + "."); })) {
      return true;
    }
  }
  return false;
}

/// jsonargparse reads a `--config` file where it stands, over the options before it. So it does a
/// section's file, as in `--trainer trainer.yaml`.
void refuse_late_config(const Words& passed, const Call& call, const SourcePosition& where) {
  static const RE2 late(R"( \{args\S* (.* )?(--config|-c)[ =])");
  static const RE2 section_file(R"( --([\w.]+)[ =]\S+\.(?:ya?ml|json)\b)");
  Words words;
  std::ranges::transform(call.words, std::back_inserter(words), &Template::source);
  const std::string line = join(words, " ");
  const auto refuse = [&where](const std::string& option, std::string_view advice) {
    throw Error(
        where, "the script's " + option + " file would overrule the parameters that come before it",
        advice);
  };
  if (!passed.empty() && RE2::PartialMatch(line, late)) {
    refuse("--config", "put {args} after it");
  }
  if (has_config_after_others(passed)) {
    refuse("--config", "make `config` the first parameter");
  }
  re2::StringPiece rest = std::string_view(line).substr(std::min(line.find(" {args"), line.size()));
  for (std::string section; RE2::FindAndConsume(&rest, section_file, &section);) {
    if (std::ranges::any_of(
            passed, [&](const std::string& key) { return key.starts_with(section + "."); })) {
      refuse("--" + section, "put {args} after it");
    }
  }
}

/// Hugging Face's parser takes the flag whether or not the script does anything with it.
void require_resume_flag_to_be_read(const StepSubmission& submission) {
  const Node* resume_args = setting(submission.definition().document, "resume_args");
  const auto has_flag = [](const Node& words) {
    return words.text.find("--resume_from_checkpoint") != std::string::npos;
  };
  if (resume_args == nullptr ||
      !(has_flag(*resume_args) || std::ranges::any_of(resume_args->children, has_flag))) {
    return;
  }
  const ScriptAsker asker(submission);
  for (const PlacedCall& placed : asker.calls()) {
    if (placed.call.is_users_program() &&
        std::ranges::any_of(asker.ask({}, placed), &ParserAnswer::ignores_resume_flag)) {
      throw Error(resume_args->where,
                  "the script calls `train()` with no checkpoint, so --resume_from_checkpoint "
                  "would do nothing",
                  "give it `resume_from_checkpoint=trainer.args.resume_from_checkpoint`");
    }
  }
}

class ScriptChecker {
 public:
  explicit ScriptChecker(const ScriptAsker& asker)
      : asker_(asker),
        step_(asker.step()),
        arguments_(step_.recipe.arguments),
        survey_(asker.survey()),
        unpassed_(names_only_in_longer_words(step_, asker.document())) {}

  ScriptCheck check() {
    for (const PlacedCall& placed : asker_.calls()) {
      if (style_of_args(placed.call) == "papermill") {
        consult_notebook_of(placed);
      } else if (!is_shell_tool(placed.call.argv())) {
        consult_scripts_of(placed);
      } else if (placed.call.program() == "set" && style_of_args(placed.call)) {
        result_.parser.is_hand_written = true;
      }
    }
    if (result_.parser.is_hydra && has_args_for_other_parser_) {
      throw Error(step_.recipe.command.where(), "one script uses Hydra, and another may not",
                  "write {args:hydra} after each that does");
    }
    result_.parser.also_taken = arguments_.parser.also_taken;
    result_.parser.booleans = booleans_.unusual_words();
    result_.obstacle = booleans_.obstacle();
    leave_out_what_is_not_taken();
    require_axes_to_be_passed();
    return result_;
  }

 private:
  /// The parameter behind a boolean that is asked about.
  struct Source {
    std::string name;
    bool is_in_args = false;
  };

  bool is_in_args(const std::string& name) const { return asker_.is_in_args(name); }

  bool is_axis(const std::string& name) const {
    return std::ranges::any_of(all_parameters(step_.space.params), [&](const Parameter* one) {
      return step_.space.names[one->slot] == name && one->size > 1 &&
             !std::holds_alternative<Cases>(one->domain);
    });
  }

  void add_booleans(const std::string& name, const std::string& spelling, const Call& call,
                    ParserQuestion& question, std::vector<Source>& sources) const {
    const std::optional<std::string> style = style_of_args(call);
    const Value value = parse_value(spelling);
    const bool is_boolean = value.kind == Value::Kind::boolean;
    const bool truth = is_boolean && is_true(value);
    const std::string text = is_boolean ? "" : spelling;
    if (style && style != "hydra" && is_in_args(name)) {
      question.booleans.push_back(
          {name, truth, verbatim_words({name, value}, *style), style == "equals", text});
      sources.push_back({name, true});
    }
    for (const auto& [placeholder, use, word, option, is_joined] : mentions_in(call)) {
      if (placeholder.name == name && placeholder.format.empty() && word.is_lone_placeholder() &&
          option.starts_with("--")) {
        const Words written =
            is_joined ? Words{fmt::format("{}={}", option, spelling)} : Words{option, spelling};
        question.booleans.push_back({option.substr(2), truth, written, true, text});
        sources.push_back({name, false});
      }
    }
  }

  std::pair<ParserQuestion, std::vector<Source>> question_for(const Call& call) const {
    ParserQuestion question;
    std::vector<Source> sources;
    const std::optional<std::string> style = style_of_args(call);
    for (const auto* values : {&survey_.booleans, &survey_.noes}) {
      for (const auto& [name, spellings] : *values) {
        for (const std::string& spelling : spellings) {
          add_booleans(name, spelling, call, question, sources);
        }
      }
    }
    for (const std::string& name : asker_.names()) {
      const bool is_dashed = survey_.dashed.contains(name) && (style || call.names(name));
      if (is_dashed || (is_in_args(name) ? arguments_.also_named.contains(name)
                                         : unpassed_.contains(name) && is_axis(name))) {
        question.names.push_back(name);
      }
      if (style && is_in_args(name)) {
        question.passed.push_back(name);
      }
    }
    return {question, sources};
  }

  /// Asking takes a moment, which most commands need not spend.
  std::vector<ParserAnswer> answers_to(const ParserQuestion& question,
                                       const PlacedCall& placed) const {
    const bool is_only_a_shell = placed.call.shell_text() != nullptr && !style_of_args(placed.call);
    const bool is_needed =
        !question.names.empty() || !question.booleans.empty() ||
        (!question.passed.empty() &&
         (has_options_after_args(placed.call) || survey_.has_lists_or_nones ||
          has_section_after_its_keys(question.passed) || has_config_after_others(question.passed) ||
          asker_.may_run_wrapper_or_hydra(placed)));
    return is_needed && !is_only_a_shell ? asker_.ask(question, placed)
                                         : std::vector<ParserAnswer>{};
  }

  void consult_scripts_of(const PlacedCall& placed) {
    const auto [question, sources] = question_for(placed.call);
    const bool has_plain_args = style_of_args(placed.call) == "";
    const std::vector<ParserAnswer> answers = answers_to(question, placed);
    has_args_for_other_parser_ |= has_plain_args && answers.empty();
    for (const ParserAnswer& answer : answers) {
      const bool gets_overrides = has_plain_args && answer.parser == Parser::hydra;
      result_.parser.is_hydra |= gets_overrides;
      has_args_for_other_parser_ |= has_plain_args && !gets_overrides;
      result_.parser.takes_lists_whole |= has_plain_args && answer.takes_lists_whole;
      result_.parser.is_jsonargparse |= style_of_args(placed.call) && answer.is_jsonargparse;
      has_hydra_app_ |= answer.parser == Parser::hydra;
      refuse_text_for_false(answer.boolean_keys, question.passed);
      if (answer.is_jsonargparse) {
        refuse_late_config(question.passed, placed.call, step_.recipe.command.where());
      }
      refuse_overruled_values(answer);
      if (!question.names.empty() || !survey_.booleans.empty()) {
        take_note_of(answer, placed.call);
      }
      for (std::size_t i = 0; i < sources.size(); ++i) {
        if (!gets_overrides || !sources[i].is_in_args) {
          booleans_.settle(sources[i].name, sources[i].is_in_args, question.booleans[i],
                           answer.booleans.at(i), answer.parser);
        }
      }
    }
  }

  void consult_notebook_of(const PlacedCall& placed) const {
    Words passed = asker_.names();
    std::erase_if(passed, [this](const std::string& name) { return !is_in_args(name); });
    const PlannedTrial& trial = survey_.trials.front();
    const auto word = std::ranges::find_if(placed.call.words, is_notebook_name, &Template::source);
    const std::string name = word == placed.call.words.end() ? "" : asker_.filled(*word, trial);
    if (const Path file = asker_.folder_of(placed, trial) / name;
        !name.empty() && path_exists(file)) {
      refuse_text_for_false(papermill::check_parameters(file, name, passed), passed);
    }
  }

  /// Where nothing converts a value to the type of its default, `no` is text, and so counts as
  /// true.
  void refuse_text_for_false(const Words& switches, const Words& passed) const {
    for (const auto& [name, spellings] : survey_.noes) {
      const std::string& spelling = *spellings.rbegin();
      if (spelling != "0" && is_among(name, switches) && is_among(name, passed)) {
        throw Error(step_.recipe.command.where(),
                    fmt::format("{}={} would arrive as text, which counts as true", name, spelling),
                    "write true and false");
      }
    }
  }

  /// The other words may well say the same, by chance or through a variable.
  bool agrees_with_every_trial(const std::string& name, const Words& words) const {
    const Value said{.text = words.back().substr(words.back().find('=') + 1)};
    const auto agrees = [&](const PlannedTrial& trial) {
      const Value* value = find_value(trial.params, name);
      return value == nullptr || value->text == said.text ||
             (to_number(said) && to_number(said) == to_number(*value));
    };
    const auto holds_it = [&name](const auto& variable) {
      return variable.second.source == "{" + name + "}";
    };
    const bool varies = is_axis(name) || (name == "seed" && step_.seeds > 1);
    return std::ranges::any_of(step_.recipe.environment.variables, holds_it) ||
           (!varies && std::ranges::all_of(survey_.trials, agrees));
  }

  void refuse_overruled_values(const ParserAnswer& answer) const {
    for (const auto& [name, words] : answer.overruling) {
      if (!agrees_with_every_trial(name, words)) {
        throw Error(step_.recipe.command.where(),
                    fmt::format("the script also gets `{}`, which overrules the parameter {}",
                                shell_join(words), in_quotes(name)),
                    fmt::format("take `{}` out of the command, or out of the shell script that "
                                "it calls",
                                shell_join(words)));
      }
    }
  }

  void take_note_of(const ParserAnswer& answer, const Call& call) {
    result_.parser.is_argparse |= answer.parser == Parser::argparse;
    result_.parser.is_hand_written |= answer.parser == Parser::hand_written && style_of_args(call);
    for (const auto& [name, takes] : answer.takes) {
      if (!is_in_args(name) || style_of_args(call)) {
        takes_[name] |= takes;
      }
    }
  }

  /// Whether the word may well be an output's name, and not something that the program reads.
  bool may_name_output(const Mention& mention, const PlacedCall& placed) const {
    const auto takes = takes_.find(mention.placeholder.name);
    const bool has_option = takes != takes_.end() && takes->second;
    const Path word = asker_.filled(mention.word, survey_.trials.front());
    if (mention.use == Use::output || is_listed(placed.call.program(), "echo printf")) {
      return mention.use == Use::output || has_option;
    }
    const std::string& start = mention.word.literals.front();
    const bool is_among_outputs =
        is_name_for_outputs(Path(start).parent_path().filename().native());
    if (path_exists(asker_.folder_of(placed, survey_.trials.front()) / word)) {
      return is_among_outputs && has_option;  // An earlier run may have left it.
    }
    const bool is_made_later =
        (step_.links && (!step_.links->needs.empty() || step_.links->for_each)) ||
        step_.recipe.start_when || !step_.recipe.stage.empty();
    const bool is_missing_file =
        step_.is_local() && !step_.recipe.container && is_name_of_file(mention.word);
    const bool is_label = takes == takes_.end() && follows_own_name(mention);
    return has_option || (!is_made_later && (is_among_outputs || is_label || is_missing_file));
  }

  static bool is_name_of_file(const Template& word) {
    const std::string extension = Path("_" + word.literals.back()).extension();
    return extension.size() > 1 && word.source.find_first_of(" :$~") == std::string::npos &&
           std::ranges::all_of(extension.substr(1),
                               [](unsigned char c) { return std::islower(c) != 0; });
  }

  /// The word in doubt, if every word that has the name is.
  std::optional<Mention> doubtful_mention(const std::string& name) const {
    std::optional<Mention> doubtful;
    for (const PlacedCall& placed : asker_.calls()) {
      for (const Mention& mention : mentions_in(placed.call)) {
        if (mention.placeholder.name == name && !may_name_output(mention, placed)) {
          return std::nullopt;
        }
        if (mention.placeholder.name == name && (!doubtful || mention.use > doubtful->use)) {
          doubtful = mention;
        }
      }
    }
    return doubtful;
  }

  /// An axis that only names outputs is passed all the same, so that the script refuses it.
  void leave_out_what_is_not_taken() {
    for (const auto& [name, takes] : takes_) {
      if (!takes && is_in_args(name) && arguments_.also_named.contains(name) &&
          !(is_axis(name) && unpassed_.contains(name) && doubtful_mention(name))) {
        result_.parser.not_taken.push_back(name);
      }
    }
  }

  void require_axes_to_be_passed() const {
    for (const std::string& name : unpassed_) {
      const auto mention =
          is_axis(name) && !is_in_args(name) ? doubtful_mention(name) : std::nullopt;
      if (mention) {
        throw Error(
            step_.recipe.command.where(),
            fmt::format("{{{}}} stands only in {}, which may be an output's name, so the program "
                        "may never get its value",
                        name, in_quotes(mention->word.source)),
            fmt::format(
                "write {0}, or if the program does read it from that word, write {{{1}:str}} there",
                line_with(step_.recipe.command, words_that_pass(name, has_hydra_app_)), name));
      }
    }
  }

  const ScriptAsker& asker_;
  const Step& step_;
  const Arguments& arguments_;
  const ValueSurvey& survey_;
  /// The names that nothing has but longer words of the command.
  Arguments::Names unpassed_;
  std::map<std::string, bool> takes_;
  bool has_hydra_app_ = false;
  bool has_args_for_other_parser_ = false;
  BooleanWords booleans_{step_.recipe.command};
  ScriptCheck result_;
};

}  // namespace

ScriptCheck check_script(const StepSubmission& submission) {
  const Step& step = submission.context()->step();
  if (step.recipe.arguments.is_verbatim) {
    return {};
  }
  require_resume_flag_to_be_read(submission);
  if (step.space.names.empty() && !step.seeds) {
    return {};
  }
  const ScriptAsker asker(submission);
  if (asker.survey().trials.empty()) {
    return {};
  }
  if (step.recipe.arguments.parser.also_taken.empty()) {
    if (std::vector<std::string> unset = find_unset_options(asker); !unset.empty()) {
      return {.parser = {.also_taken = std::move(unset)}, .is_complete = false};
    }
  }
  return ScriptChecker(asker).check();
}

}  // namespace sweepq
