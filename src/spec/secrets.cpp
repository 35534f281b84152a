#include "spec/secrets.h"

#include <algorithm>
#include <cctype>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/characters.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

/// Anything shorter is in every message.
constexpr std::size_t shortest_concealed = 3;

std::vector<std::string> secrets_in_text(std::string_view text) {
  std::vector<std::string> names;
  for (std::size_t at = text.find(secret_prefix); at != std::string_view::npos;
       at = text.find(secret_prefix)) {
    text.remove_prefix(at);
    names.emplace_back(text.begin(), std::ranges::find_if_not(text, is_word_character));
    text.remove_prefix(names.back().size());
  }
  return names;
}

/// Each variable with its value.
std::vector<std::pair<std::string, std::string>> secrets_among(const Variables& variables) {
  std::vector<std::pair<std::string, std::string>> secrets;
  for (const std::string& entry : variables.entries()) {
    if (const std::size_t end = entry.find('=');
        entry.starts_with(secret_prefix) && end != std::string::npos) {
      secrets.emplace_back(entry.substr(0, end), entry.substr(end + 1));
    }
  }
  return secrets;
}

void replace_each(std::string& text, std::string_view old, std::string_view replacement) {
  for (std::size_t at = text.find(old); at != std::string::npos;
       at = text.find(old, at + replacement.size())) {
    text.replace(at, old.size(), replacement);
  }
}

Node read_secret_file(const Path& file) {
  try {
    Node secrets = read_yaml_file(file, file);
    members_of(secrets, "NAME: value");
    return secrets;
  } catch (const SystemError&) {
    throw;
  } catch (const Error& error) {
    // Past its position, the message may quote a value.
    const std::string message = error.what();
    throw Error({message.substr(0, message.find(": ", file.native().size()))},
                "the secrets cannot be read", "write each once, as `NAME: 'value'`");
  }
}

void reveal_settings(Node& node, const Variables& variables) {
  if (node.key == "setup" || node.key == "hosts" || node.key == "via") {
    return;
  }
  node.text = reveal(std::move(node.text), variables);
  for (Node& child : node.children) {
    reveal_settings(child, variables);
  }
}

}  // namespace

void load_secrets(const Path& file, Variables& variables) {
  if (!path_exists(file)) {
    return;
  }
  for (const Node& secret : read_secret_file(file).children) {
    const std::string name = std::string(secret_prefix) + secret.key;
    if (secret.is_scalar() && std::ranges::all_of(name, is_word_character) &&
        !variables.get(name)) {
      variables.set(name, secret.text);
    }
  }
}

std::map<std::string, SourcePosition> secrets_named_in(const Node& setting) {
  std::map<std::string, SourcePosition> named;
  for (std::string& name : secrets_in_text(setting.text)) {
    named.emplace(std::move(name), setting.where);
  }
  for (const Node& child : setting.children) {
    named.merge(secrets_named_in(child));
  }
  return named;
}

void check_secret_uses(const Node& target) {
  for (const Node& member : target.children) {
    const auto named = secrets_named_in(member);
    if (named.empty()) {
      continue;
    }
    const SourcePosition& where = named.begin()->second;
    if (member.key == "boot") {
      throw Error(where, "a boot script cannot hold a secret, since the cloud keeps and shows it",
                  "move the line to the `setup` that runs before each trial");
    }
    if (member.key == "env" || member.key == "venv" || member.key == "conda") {
      throw Error(where, in_quotes(member.key) + " cannot hold a secret",
                  "use it in `setup`, as in `export TOKEN=$" + named.begin()->first + "`");
    }
  }
}

void require_secrets(const Node& target, const Variables& variables) {
  for (const auto& [name, where] : secrets_named_in(target)) {
    if (!variables.get(name)) {
      throw Error(where, "there is no secret " + in_quotes(name.substr(secret_prefix.size())),
                  fmt::format("add it to {}, or set {}", secret_file_name, name));
    }
  }
}

std::string reveal(std::string text, const Variables& variables) {
  for (const std::string& name : secrets_in_text(text)) {
    if (const auto value = variables.get(name)) {
      replace_each(text, "${" + name + "}", *value);
    }
  }
  return text;
}

Node reveal(Node target, const Variables& variables) {
  for (Node& member : target.children) {
    reveal_settings(member, variables);
  }
  return target;
}

std::string conceal(std::string text, const Variables& variables) {
  auto secrets = secrets_among(variables);
  std::erase_if(secrets,
                [](const auto& secret) { return secret.second.size() < shortest_concealed; });
  std::ranges::sort(secrets, std::greater(), [](const auto& one) { return one.second.size(); });
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto found = std::ranges::find_if(secrets, [&](const auto& secret) {
      return std::string_view(text).substr(at).starts_with(secret.second);
    });
    if (found != secrets.end()) {
      const std::string reference = "${" + found->first + "}";
      text.replace(at, found->second.size(), reference);
      at += reference.size() - 1;
    }
  }
  return text;
}

Variables without_secrets(const Variables& variables, std::string_view user) {
  const std::vector<std::string> named = secrets_in_text(user);
  Variables kept = variables;
  for (const auto& [name, value] : secrets_among(variables)) {
    if (std::ranges::count(named, name) == 0) {
      kept.unset(name);
    }
  }
  return kept;
}

}  // namespace sweepq
