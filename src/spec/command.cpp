#include "spec/command.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "spec/fields.h"

namespace sweepq {
namespace {

/// Splits at spaces. Quotes group words and are removed, and nothing is expanded.
std::vector<Template> split_words(const Node& node) {
  std::vector<Template> words;
  std::optional<std::string> word;
  char open_quote = 0;
  for (const char c : template_of(node).source + " ") {
    if (open_quote == 0 && (c == ' ' || c == '\t' || c == '\n')) {
      if (word) {
        words.push_back(parse_template(*std::exchange(word, std::nullopt), node.where));
      }
      continue;
    }
    std::string& text = word ? *word : word.emplace();
    if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '\'' || c == '"')) {
      open_quote = c;
    } else {
      text += c;
    }
  }
  if (open_quote != 0) {
    throw Error(node.where, "a quote is never closed", "close it, or give a list of words");
  }
  return words;
}

std::vector<Template> words_in(const Node& node) {
  if (!node.is_list()) {
    return node.is_empty() ? std::vector<Template>{} : split_words(node);
  }
  std::vector<Template> words;
  words.reserve(node.children.size());
  for (const Node& item : node.children) {
    words.push_back(template_of(item));
  }
  return words;
}

/// A string is shell text already. The words of a list are quoted.
Template shell_text_of(const Node& node) {
  if (!node.is_list()) {
    return node.is_empty() ? Template{}
                           : parse_template(trim(template_of(node).source), node.where);
  }
  Template text;
  for (const Node& item : node.children) {
    Template word = template_of(item);
    for (std::string& literal : word.literals) {
      literal = literal.empty() && !word.placeholders.empty() ? "" : shell_quote(literal);
    }
    text.append(&item == node.children.data() ? "" : " ");
    text.append(word);
  }
  return text;
}

Template replaced(const Template& text, std::string_view name, const Template& replacement) {
  Template result{.literals = {text.literals.front()},
                  .lookalikes = text.lookalikes,
                  .source = text.source,
                  .where = text.where};
  for (std::size_t i = 0; i < text.placeholders.size(); ++i) {
    if (text.placeholders[i].name == name) {
      result.append(replacement);
    } else {
      result.append(text.placeholders[i]);
    }
    result.append(text.literals[i + 1]);
  }
  return result;
}

}  // namespace

std::vector<const Template*> Command::templates() const {
  std::vector<const Template*> all;
  if (script) {
    all.push_back(&script->text());
  }
  for (const Template& word : words) {
    all.push_back(&word);
  }
  return all;
}

bool Command::names(std::string_view placeholder) const {
  return std::ranges::any_of(templates(), [placeholder](const Template* text) {
    return std::ranges::count(text->placeholders, placeholder, &Placeholder::name) > 0;
  });
}

Command read_command(const Node& node) {
  if (node.is_list() ? node.children.empty() : trim(template_of(node).source).empty()) {
    throw Error(node.where, "the command is empty", "say what to run");
  }
  if (node.is_list()) {
    return {.words = words_in(node)};
  }
  return {.script = ShellTemplate(template_of(node))};
}

Command with_last_word(const Command& command, const std::string& name) {
  const std::string placeholder = "{" + name + "}";
  if (!command.script) {
    Command longer = command;
    longer.words.push_back(parse_template(placeholder, command.words.back().where));
    return longer;
  }
  const Template& text = command.script->text();
  if (!command.script->takes_more_words()) {
    throw Error(text.where, "words cannot be added at the end of this command",
                "put " + placeholder + " where they belong");
  }
  const std::string source = std::string(trim(text.source)) + " " + placeholder;
  return {.script = ShellTemplate(parse_template(source, text.where))};
}

Command with_words(const Command& command, std::string_view name, const Node& replacement) {
  if (command.script) {
    return {.script =
                ShellTemplate(replaced(command.script->text(), name, shell_text_of(replacement)))};
  }
  Command result;
  for (const Template& word : command.words) {
    if (word.is_lone_placeholder() && word.placeholders.front().name == name) {
      std::ranges::move(words_in(replacement), std::back_inserter(result.words));
    } else {
      result.words.push_back(word);
    }
  }
  return result;
}

Words fill(const Command& command, const Resolver& resolve) {
  if (command.script) {
    return {"bash", "-c", command.script->fill(resolve)};
  }
  Words argv;
  for (const Template& word : command.words) {
    std::ranges::move(fill_words(word, resolve), std::back_inserter(argv));
  }
  return argv;
}

}  // namespace sweepq
