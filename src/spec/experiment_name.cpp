#include "spec/experiment_name.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/hash.h"
#include "base/text.h"
#include "base/utf8.h"
#include "spec/fields.h"
#include "spec/messages.h"

namespace sweepq {
namespace {

constexpr std::array<std::string_view, 12> script_extensions{
    ".py", ".sh", ".bash", ".r", ".jl", ".js", ".ts", ".lua", ".pl", ".rb", ".m", ".ipynb"};

std::string checked_name(const Node& node) {
  constexpr std::size_t longest = 200;
  const std::string& name = text_of(node);
  if (name.empty() || name.size() > longest || name.starts_with('-') || trim(name) != name ||
      printable(name) != name) {
    throw Error(node.where, in_quotes(name) + " cannot be an experiment's name",
                "use up to 200 printable characters, and start with neither - nor a space");
  }
  return name;
}

/// The script or module that the command runs, else its program.
std::string subject_of(const std::vector<std::string_view>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Path word = words[i];
    if (i > 0 && words[i - 1] == "-m" && words.front().find("python") != std::string_view::npos) {
      return word;
    }
    if (words[i].find_first_of(" =") == std::string_view::npos &&
        std::ranges::count(script_extensions, to_lower(word.extension().native())) > 0) {
      return word.stem();
    }
  }
  const auto program = std::ranges::find_if(words, [](std::string_view word) {
    return !word.empty() && word.find('=') == std::string_view::npos;
  });
  return program == words.end() ? "" : Path(*program).filename();
}

std::string readable_part(std::string name) {
  constexpr std::size_t longest = 24;
  std::erase_if(name, [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '_' && c != '-' && c != '.';
  });
  name.erase(0, name.find_first_not_of("-."));
  return name.empty() ? "run" : name.substr(0, longest);
}

/// Running an experiment again replaces its definition, so two commands must never share a name.
std::string name_after_command(const Node& command, const Path& folder) {
  Hasher hasher;
  hasher.add(folder.native());
  std::vector<std::string_view> words = split(command.text, ' ');
  if (command.is_list()) {
    words.clear();
    std::ranges::transform(command.children, std::back_inserter(words), &Node::text);
  }
  for (const std::string_view word : words) {
    hasher.add(word);
  }
  return readable_part(subject_of(words)) + "-" + to_hex(hasher.digest()).substr(0, 6);
}

}  // namespace

std::string experiment_name(const Definition& definition) {
  if (const Node* name = setting(definition.document, "name")) {
    return checked_name(*name);
  }
  if (!definition.file.empty()) {
    return definition.file;
  }
  return name_after_command(required_setting(definition.document, "command", "give one after --"),
                            definition.folder);
}

}  // namespace sweepq
