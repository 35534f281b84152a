#include "web/report.h"

#include <list>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include <re2/re2.h>

#include "base/json.h"
#include "web/page.h"

namespace sweepq::web {
namespace {

constexpr const char* hidden = "[hidden]";

/// `max_tokens`, `sort_key` and `tokenizer` are not.
bool is_secret_name(const std::string& name) {
  static const RE2 secret(
      R"((?i)((^|[^a-z])(token|auth)|secret|passw(or)?d|credentials?|(api|access|secret|private).?key(.?id)?)$)");
  return RE2::PartialMatch(name, secret);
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
    for (const auto& [pattern, name] : folders_) {
      RE2::GlobalReplace(&text, pattern, name);
    }
  }

  std::set<std::string> secrets_;
  std::list<std::pair<RE2, std::string>> folders_;
};

void hide_surroundings(Censor& censor, const Path& project, const Variables& variables) {
  censor.rename_folder(project, ".");
  censor.rename_folder(without_trailing_slash(variables.get("HOME").value_or("/")), "~");
  for (const std::string& entry : variables.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (is_secret_name(name) || name.ends_with("_KEY")) {
      censor.hide_everywhere(variables.get(name).value_or(""));
    }
  }
}

void hide_value(Censor& censor, Json& value) {
  if (value.is_string()) {
    censor.hide_everywhere(value.get<std::string>());
    value = hidden;
  }
}

/// Outside a table, a parameter is a `{name, value}` or an axis with a `name` and `ticks`.
void hide_secret_params(Censor& censor, Json& json) {
  if (!json.is_structured()) {
    return;
  }
  if (json.contains("name") && is_secret_name(json.at("name").get<std::string>())) {
    if (json.contains("value")) {
      hide_value(censor, json.at("value"));
    } else if (json.contains("ticks")) {
      json.at("ticks").clear();
    }
  }
  for (Json& part : json) {
    hide_secret_params(censor, part);
  }
}

void hide_secret_columns(Censor& censor, Json& table) {
  for (std::size_t column = 0; column < table.at("params").size(); ++column) {
    if (is_secret_name(table.at("params").at(column).get<std::string>())) {
      for (Json& row : table.at("rows")) {
        hide_value(censor, row.at("params").at(column));
      }
    }
  }
}

}  // namespace

std::string make_report(Dashboard& dashboard, const Path& project, const Variables& variables) {
  Censor censor;
  hide_surroundings(censor, project, variables);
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
