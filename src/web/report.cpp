#include "web/report.h"

#include <list>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include <re2/re2.h>

#include "base/json.h"
#include "spec/definition.h"
#include "spec/secrets.h"
#include "store/generations.h"
#include "store/ownership.h"
#include "store/queries.h"
#include "web/page.h"

namespace sweepq::web {
namespace {

constexpr const char* hidden = "[hidden]";

/// `max_tokens`, `pad_token`, `sort_key` and `tokenizer` are not.
bool is_secret_name(const std::string& name) {
  static const RE2 secret(
      R"((?i)((^|[^a-z])(token|auth)|secret|passw(or)?d|credentials?|(api|access|secret|private).?key(.?id)?)$)");
  static const RE2 of_a_tokenizer(
      "(?i)(^|[^a-z])(pad|padding|bos|eos|eot|eod|unk|sep|cls|mask|start|end|stop|special|class|"
      "image)[^a-z]token$");
  return RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, of_a_tokenizer);
}

/// A name such as `hf_key` or `sort_key` leaves it open, and then the value decides.
bool is_secret_param(const std::string& name, const std::string& value) {
  static const RE2 doubtful("(?i:(^|[^a-z])(key|token|pass|pwd?|pat)($|[^a-z]))|[a-z](Key|Token)$");
  static const RE2 long_word("[[:alnum:]]{12}");
  static const RE2 digit(R"(\d)");
  static const RE2 surely_a_key(R"(^(hf_|sk-|gh[pous]_)\S{8}|[[:alnum:]]{20})");
  const bool looks_random =
      RE2::PartialMatch(value, surely_a_key) ||
      (RE2::PartialMatch(value, long_word) && RE2::PartialMatch(value, digit));
  return is_secret_name(name) || (RE2::PartialMatch(name, doubtful) && looks_random);
}

/// Its groups are all before the password, and the password.
const RE2& url_with_password() {
  static const RE2 pattern(R"((\w://[^\s/:@]*:)([^\s/]+)@)");
  return pattern;
}

/// Replaces secrets and folders in every string of a document.
class Censor {
 public:
  /// A short one would turn up by chance in other words.
  void hide_everywhere(const std::string& secret) {
    constexpr std::size_t shortest = 8;
    if (secret.size() >= shortest) {
      secrets_.insert(secret);
    }
  }

  /// A trial may print the password without its URL.
  void hide_password_of(const std::string& value) {
    std::string start;
    if (std::string password; RE2::PartialMatch(value, url_with_password(), &start, &password)) {
      hide_everywhere(password);
    }
  }

  /// Folders are tried in this order.
  void rename_folder(const Path& folder, const std::string& name) {
    if (folder.has_relative_path()) {
      folders_.emplace_back(RE2::QuoteMeta(folder.native()) + R"(($|[^\w.-]))", name + R"(\1)");
    }
  }

  void apply(Json& json) const {
    if (json.is_structured()) {
      for (Json& part : json) {
        apply(part);
      }
    } else if (json.is_string()) {
      apply(json.get_ref<std::string&>());
    }
  }

 private:
  void apply(std::string& text) const {
    // Backwards, a secret comes before another that it starts with.
    for (const std::string& secret : std::views::reverse(secrets_)) {
      for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos; ++at) {
        text.replace(at, secret.size(), hidden);
      }
    }
    RE2::GlobalReplace(&text, url_with_password(), R"(\1[hidden]@)");
    for (const auto& [pattern, name] : folders_) {
      RE2::GlobalReplace(&text, pattern, name);
    }
  }

  std::set<std::string> secrets_;
  std::list<std::pair<RE2, std::string>> folders_;
};

void hide_variable(Censor& censor, const std::string& name, const std::string& value) {
  censor.hide_password_of(value);
  // `PWD` is the current folder.
  if (name != "PWD" &&
      (is_secret_param(name, value) || name.ends_with("_KEY") || name.starts_with(secret_prefix))) {
    censor.hide_everywhere(value);
  }
}

/// Those of every `env` in a spec, or in a target's settings.
void hide_variables_in(Censor& censor, const Node& node) {
  for (const Node& child : node.children) {
    if (node.key == "env") {
      hide_variable(censor, child.key, child.text);
    }
    hide_variables_in(censor, child);
  }
}

/// No request gives the specs, so they come from a copy of the store.
void hide_variables_of_specs(Censor& censor, const Workspace& workspace) {
  if (!has_store(workspace)) {
    return;
  }
  const TemporaryFolder folder;
  const std::unique_ptr<Database> db = open_copy_of_store(workspace, folder.path());
  for (const DefinitionUse& use : list_definitions(*db)) {
    const Definition definition = decode_definition(read_definition(*db, use.definition).document);
    hide_variables_in(censor, definition.document);
    hide_variables_in(censor, definition.target_defaults);
    hide_variables_in(censor, definition.further_targets);
  }
}

void hide_surroundings(Censor& censor, const Path& project, const Variables& variables) {
  censor.rename_folder(project, ".");
  censor.rename_folder(without_trailing_slash(variables.get("HOME").value_or("/")), "~");
  for (const std::string& entry : variables.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    hide_variable(censor, name, variables.get(name).value_or(""));
  }
}

void hide_if_secret(Censor& censor, const std::string& name, Json& value) {
  if (!value.is_string()) {
    return;
  }
  const auto text = value.get<std::string>();
  censor.hide_password_of(text);
  if (is_secret_param(name, text)) {
    censor.hide_everywhere(text);
    value = hidden;
  }
}

/// Outside a table, a parameter is a `{name, value}` or an axis with a `name` and `ticks`.
void hide_secret_params(Censor& censor, Json& json) {
  if (!json.is_structured()) {
    return;
  }
  if (json.contains("name") && json.contains("value")) {
    hide_if_secret(censor, json.at("name").get<std::string>(), json.at("value"));
  } else if (json.contains("name") && json.contains("ticks")) {
    for (Json& tick : json.at("ticks")) {
      hide_if_secret(censor, json.at("name").get<std::string>(), tick.at("label"));
    }
  }
  for (Json& part : json) {
    hide_secret_params(censor, part);
  }
}

void hide_secret_columns(Censor& censor, Json& table) {
  for (std::size_t column = 0; column < table.at("params").size(); ++column) {
    const auto name = table.at("params").at(column).get<std::string>();
    for (Json& row : table.at("rows")) {
      hide_if_secret(censor, name, row.at("params").at(column));
    }
  }
}

}  // namespace

std::string make_report(Dashboard& dashboard, const Workspace& workspace,
                        const Variables& variables, bool has_logs) {
  Censor censor;
  hide_surroundings(censor, workspace.project(), variables);
  if (has_logs) {
    hide_variables_of_specs(censor, workspace);
  }
  Json saved = Json::array();
  dashboard.tour([&](std::string_view route, const Query& query) {
    Json answer = dashboard.get(route, query);
    if (route == "trial") {
      answer["command"] = nullptr;
      answer["dir"] = nullptr;
    } else if (route == "trials") {
      hide_secret_columns(censor, answer);
    }
    hide_secret_params(censor, answer);
    const std::map<std::string, std::string> parameters(query.begin(), query.end());
    saved.push_back({{"route", route}, {"query", parameters}, {"answer", answer}});
    return answer;
  });
  censor.apply(saved);
  return make_page(to_text(saved)).html;
}

}  // namespace sweepq::web
