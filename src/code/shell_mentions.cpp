#include <algorithm>
#include <initializer_list>
#include <optional>

#include <re2/re2.h>

#include "base/files.h"
#include "base/text.h"
#include "code/mentions.h"

namespace sweepq {
namespace {

/// Stands for what only the running shell knows.
constexpr char unknown_part = '\1';

bool is_shell(const std::string& program) {
  return is_among(Path(program).filename().native(), {"bash", "sh", "dash", "zsh"});
}

/// In `$(dirname "$0")/train.py`, the unknown part is most likely the script's own folder.
std::string known_end_of(const std::string& word) {
  const std::size_t unknown = word.rfind(unknown_part);
  return unknown == std::string::npos || word[unknown + 1] != '/' ? word : word.substr(unknown + 2);
}

/// Reads the words of one simple command.
class CommandReader {
 public:
  CommandReader(Variables& variables, Mentions& mentions)
      : variables_(variables), mentions_(mentions) {}

  void read(std::span<const std::string> words) {
    while (!words.empty() && read_prefix(words.front())) {
      words = words.subspan(1);
    }
    if (words.empty() || read_utility(words.front(), words.subspan(1))) {
      return;
    }
    const std::string program = known_end_of(words.front());
    (words.front().find('/') == std::string::npos ? mentions_.programs : mentions_.scripts)
        .insert(program);
    if (is_among(program, {"srun", "mpirun", "mpiexec", "timeout", "nice", "numactl", "taskset"})) {
      const auto is_local = [](const std::string& word) { return word.starts_with("./"); };
      if (const auto launched = std::ranges::find_if(words, is_local); launched != words.end()) {
        mentions_.scripts.insert(*launched);
      }
    }
    std::string interpreter;
    for (std::size_t place = 1; place < words.size(); ++place) {
      const std::string& before = words[place - 1];
      const std::string& word = words[place];
      interpreter = is_python(before) || is_shell(before) ? before : interpreter;
      if (before.starts_with('-') && !before.starts_with("--") && before.ends_with('c') &&
          !interpreter.empty()) {
        is_python(interpreter) ? read_python(word, mentions_)
                               : read_shell(word, variables_, mentions_);
      }
      // What follows an interpreter's flags is its script, whatever its name.
      if (!interpreter.empty() && !word.starts_with('-') && word != "pipefail") {
        mentions_.scripts.insert(known_end_of(word));
        interpreter.clear();
      }
      read_argument(before, word, /*is_last=*/place + 1 == words.size());
    }
  }

 private:
  /// Returns whether the word is an assignment, or another that may stand before a command.
  bool read_prefix(const std::string& word) {
    static const RE2 assignment(R"((?s)([A-Za-z_]\w*)=(.*))");
    std::string name;
    std::string value;
    if (!RE2::FullMatch(word, assignment, &name, &value)) {
      return is_among(word, {"export", "local", "env", "exec", "time", "nohup", "if", "then",
                             "elif", "else", "do", "while", "until", "!", "{"});
    }
    variables_.set(name, value);
    if (name == "PYTHONPATH") {
      for (const std::string_view folder : split(value, ':')) {
        mentions_.import_folders.insert(known_end_of(std::string(folder)));
      }
    }
    return true;
  }

  /// Returns whether it is a command whose arguments mean something special, or nothing.
  bool read_utility(const std::string& program, std::span<const std::string> arguments) {
    if (program == "make" || program == "gmake") {
      read_make_call(arguments);
      return false;
    }
    if (arguments.empty()) {
      return false;
    }
    if (program == "cd" || program == "pushd") {
      mentions_.working_folders.insert(known_end_of(arguments.back()));
    } else if (program == "source" || program == ".") {
      mentions_.sourced.insert(known_end_of(arguments.front()));
    } else if (is_among(program, {"tee", "touch", "rm"}) ||
               (program == "sed" && std::ranges::count(arguments, "-i") > 0)) {
      mentions_.outputs.insert(arguments.begin(), arguments.end());
    } else if (program == "cp" || program == "mv") {
      mentions_.outputs.insert(arguments.back());
      return false;
    } else {
      return is_among(program, {"echo", "printf", "ls", "mkdir", "test", "[", "[["});
    }
    return true;
  }

  void read_make_call(std::span<const std::string> arguments) {
    Path folder;
    std::vector<std::string> files{"GNUmakefile", "makefile", "Makefile"};
    std::vector<std::string> goals;
    std::string before;
    for (const std::string& word : arguments) {
      if (is_among(before, {"-C", "--directory"})) {
        folder = known_end_of(word);
      } else if (is_among(before, {"-f", "--file"})) {
        files = {known_end_of(word)};
      } else if (!word.starts_with('-') && word.find('=') == std::string::npos &&
                 word.find_first_not_of("0123456789") != std::string::npos) {
        goals.push_back(word);
      }
      before = word;
    }
    goals.resize(std::max<std::size_t>(goals.size(), 1));
    for (const std::string& file : files) {
      for (const std::string& goal : goals) {
        mentions_.make_goals.emplace(folder / file, goal);
      }
    }
  }

  void read_argument(const std::string& before, const std::string& word, bool is_last) {
    const std::size_t equals = word.find('=');
    const bool has_key = equals != std::string::npos;
    const std::string flag =
        before.starts_with('-') && before.find('=') == std::string::npos ? before : "";
    const std::string key = has_key ? word.substr(0, equals) : flag;
    const std::string value = known_end_of(has_key ? word.substr(equals + 1) : word);
    if (key == "-m" || key == "--module") {
      mentions_.modules.insert({value, value + ".__main__"});
    } else if (is_among(key, {"--config-path", "-cp", "--config-dir", "-cd"})) {
      mentions_.config_folders.insert(value);
    } else if (key == "--config-name" || key == "-cn") {
      mentions_.config_names.insert(value);
    } else if (key == "PYTHONPATH") {
      read_prefix(word);
    } else if (suggests_output(key)) {
      return;
    } else if (is_script_name(value)) {
      mentions_.scripts.insert(value);
    } else if (word.starts_with('@')) {
      mentions_.configs.insert(word.substr(1));  // argparse reads further arguments from it.
    } else if (is_config(key, value, is_last && before.ends_with(".py"))) {
      mentions_.configs.insert(value);
    } else if (is_dotted_name(value)) {
      mentions_.dotted_words.insert(value);
    }
  }

  /// JSON holds results as often as settings, so it takes a sign.
  static bool is_config(const std::string& key, const std::string& path, bool is_only_argument) {
    if (!is_config_name(path)) {
      return false;
    }
    return suggests_config(key) || is_in_config_folder(path) ||
           (!suggests_output(path) &&
            (!path.ends_with(".json") || is_only_argument || suggests_config(path)));
  }

  Variables& variables_;
  Mentions& mentions_;
};

/// Splits a script into simple commands, and fills in the variables that are known.
class ScriptSplitter {
 public:
  ScriptSplitter(std::string_view text, Variables variables, Mentions& mentions)
      : rest_(text), variables_(std::move(variables)), mentions_(mentions) {}

  void read() {
    while (!rest_.empty()) {
      const char next = take();
      if (next == '\'') {
        append(take_until("'"));
      } else if (next == '"') {
        read_double_quotes();
      } else if (next == '#' && !word_) {
        take_until("\n");
        end_line();
      } else if (next == '\n') {
        end_line();
      } else if (next == '<' || next == '>') {
        read_redirection(next);
      } else if (std::string_view(";&|()").find(next) != std::string_view::npos) {
        end_command();
      } else if (next == ' ' || next == '\t') {
        end_word();
      } else {
        read_character(next);
      }
    }
    end_command();
  }

 private:
  char take() {
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  std::string_view take_until(std::string_view end) {
    const std::string_view taken = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(std::min(taken.size() + end.size(), rest_.size()));
    return taken;
  }

  /// Up to the bracket that closes the one at the front.
  std::string_view take_bracketed(char open, char close) {
    std::size_t end = 1;
    for (int depth = 1; end < rest_.size(); ++end) {
      depth += (rest_[end] == open ? 1 : 0) - (rest_[end] == close ? 1 : 0);
      if (depth == 0) {
        break;
      }
    }
    const std::string_view inside = rest_.substr(1, end - 1);
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    return inside;
  }

  void append(std::string_view text) { (word_ ? *word_ : word_.emplace()) += text; }

  void read_character(char next) {
    if (next == '$') {
      append(expansion());
    } else if (next != '\\') {
      append({&next, 1});
    } else if (const char escaped = rest_.empty() ? '\n' : take(); escaped != '\n') {
      append({&escaped, 1});
    }
  }

  void read_double_quotes() {
    append("");
    for (char next = 0; !rest_.empty() && (next = take()) != '"';) {
      read_character(next);
    }
  }

  std::string expansion() {
    static const RE2 name_first(R"(^([A-Za-z_]\w*))");
    static const RE2 in_braces(R"((?s)[#!]?([A-Za-z_]\w*)(?::?[-=])?(.*))");
    std::string name;
    std::string fallback;
    if (rest_.starts_with('(')) {
      read_shell(take_bracketed('(', ')'), variables_, mentions_);
    } else if (rest_.starts_with('{')) {
      RE2::FullMatch(take_bracketed('{', '}'), in_braces, &name, &fallback);
      note_variables_in(fallback);
    } else if (RE2::PartialMatch(rest_, name_first, &name)) {
      rest_.remove_prefix(name.size());
    }
    if (!name.empty()) {
      mentions_.variables.insert(name);
    }
    const std::optional<std::string> value =
        name.empty() || name == "PWD" ? std::nullopt : variables_.get(name);
    return value.value_or(fallback.empty() ? std::string(1, unknown_part) : fallback);
  }

  void note_variables_in(std::string_view text) {
    static const RE2 use(R"(\$\{?([A-Za-z_]\w*))");
    std::string name;
    for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, use, &name);) {
      mentions_.variables.insert(name);
    }
  }

  void read_redirection(char sign) {
    static const RE2 here_document(R"re(^<-?\s*["'\\]?([A-Za-z_]\w*))re");
    end_word();
    names_output_ = sign == '>';
    if (sign == '<' && rest_.starts_with("<<")) {
      rest_.remove_prefix(2);
    } else if (sign == '<') {
      RE2::PartialMatch(rest_, here_document, &terminator_);
    }
  }

  void end_word() {
    if (!word_) {
      return;
    }
    if (std::exchange(names_output_, false)) {
      mentions_.outputs.insert(known_end_of(*word_));
    } else {
      words_.push_back(*word_);
    }
    word_.reset();
  }

  void end_command() {
    end_word();
    names_output_ = false;
    CommandReader(variables_, mentions_).read(std::exchange(words_, {}));
  }

  void end_line() {
    const bool runs_python = std::ranges::any_of(words_, is_python);
    end_command();
    if (!terminator_.empty()) {
      std::string body;
      for (std::string_view line; !rest_.empty() && trim(line = take_until("\n")) != terminator_;) {
        body.append(line).push_back('\n');
      }
      terminator_.clear();
      note_variables_in(body);
      if (runs_python) {
        read_python(body, mentions_);
      }
    }
  }

  std::string_view rest_;
  Variables variables_;
  Mentions& mentions_;
  std::vector<std::string> words_;
  std::optional<std::string> word_;
  bool names_output_ = false;
  /// Of a here-document that starts on the next line.
  std::string terminator_;
};

}  // namespace

void read_shell(std::string_view text, const Variables& variables, Mentions& mentions) {
  ScriptSplitter(text, variables, mentions).read();
}

void read_words(std::span<const std::string> words, const Variables& variables,
                Mentions& mentions) {
  Variables assigned = variables;
  CommandReader(assigned, mentions).read(words);
}

}  // namespace sweepq
