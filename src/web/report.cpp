#include "web/report.h"

#include <map>

#include <re2/re2.h>

#include "base/json.h"
#include "base/privacy.h"
#include "spec/definition.h"
#include "spec/secrets.h"
#include "store/generations.h"
#include "store/queries.h"
#include "web/censor.h"
#include "web/page.h"

namespace sweepq::web {
namespace {

void hide_variable(Censor& censor, const std::string& name, const std::string& value) {
  censor.hide_password_of(value);
  // `PWD` is the current folder.
  if (name != "PWD" &&
      (is_secret(name, value) || name.ends_with("_KEY") || name.starts_with(secret_prefix))) {
    censor.hide_everywhere(value);
    censor.hide_urls_of(value);
  }
}

/// Those of every `env` and `notify` in a spec, or in a target's settings. If only its owner can
/// read the spec, any of its variables may be a secret.
void hide_secrets_of_settings(Censor& censor, const Node& node, bool is_private_spec) {
  for (const Node& child : node.children) {
    if (node.key == "notify" || child.key == "notify") {
      censor.hide_urls_of(child.text);
    }
    if (node.key == "env") {
      hide_variable(censor, child.key, child.text);
      censor.hide_urls_of(child.text);
      censor.hide_everywhere(is_private_spec ? child.text : "");
    }
    hide_secrets_of_settings(censor, child, is_private_spec);
  }
}

/// No request gives the specs, so they come from a copy of the store.
void hide_secrets_of_specs(Censor& censor, const Workspace& workspace) {
  if (!has_store(workspace)) {
    return;
  }
  const TemporaryFolder folder;
  const std::unique_ptr<Database> db = open_copy_of_store(workspace, folder.path());
  for (const DefinitionUse& use : list_definitions(*db)) {
    const Definition definition = decode_definition(read_definition(*db, use.definition).document);
    const bool is_private_spec =
        !definition.file.empty() && is_private(workspace.project() / definition.file);
    hide_secrets_of_settings(censor, definition.document, is_private_spec);
    hide_secrets_of_settings(censor, definition.target_defaults, /*is_private_spec=*/false);
    hide_secrets_of_settings(censor, definition.further_targets, /*is_private_spec=*/false);
  }
}

/// Scripts load these themselves, so they are not among the variables that `report` has.
void hide_secrets_of_dotenv(Censor& censor, const Path& file) {
  if (!fs::is_regular_file(file)) {
    return;
  }
  static const RE2 assignment(R"((?m)^\s*(?:export )?(\w+) ?= ?["']?([^\s"']+))");
  const std::string text = read_file(file);
  re2::StringPiece unread(text);
  for (std::string name, value; RE2::FindAndConsume(&unread, assignment, &name, &value);) {
    hide_variable(censor, name, value);
    censor.hide_urls_of(value);
  }
}

void hide_environment(Censor& censor, const Path& project, const Variables& variables) {
  censor.rename_folder(project, ".");
  censor.rename_folder(without_trailing_slash(variables.get("HOME").value_or("/")), "~");
  for (const std::string& entry : variables.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    hide_variable(censor, name, variables.get(name).value_or(""));
  }
  hide_secrets_of_dotenv(censor, project / ".env");
}

void hide_if_secret(Censor& censor, const std::string& name, Json& value) {
  if (!value.is_string()) {
    return;
  }
  const auto text = value.get<std::string>();
  censor.hide_password_of(text);
  if (is_secret(name, text)) {
    censor.hide_everywhere(text);
    value = hidden_text;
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
                        const Variables& variables) {
  Censor censor;
  hide_environment(censor, workspace.project(), variables);
  hide_secrets_of_specs(censor, workspace);
  Json saved = Json::array();
  dashboard.save_answers([&](std::string_view route, const Query& query) {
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
