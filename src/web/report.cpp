#include "web/report.h"

#include <map>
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

/// Replaces texts in every string of a document.
class Censor {
 public:
  void replace(const std::string& text, const std::string& by) { replacements_[text] = by; }

  /// A short one is no secret, and would turn up by chance in other words.
  void hide(const std::string& secret) {
    constexpr std::size_t shortest = 8;
    if (secret.size() >= shortest) {
      replace(secret, hidden);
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
  struct LongestFirst {
    bool operator()(const std::string& one, const std::string& other) const {
      return one.size() != other.size() ? one.size() > other.size() : one < other;
    }
  };

  void apply(std::string& text) const {
    for (const auto& [from, to] : replacements_) {
      for (std::size_t at = text.find(from); at != std::string::npos;
           at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
      }
    }
  }

  std::map<std::string, std::string, LongestFirst> replacements_;
};

void hide_surroundings(Censor& censor, const Path& project, const Variables& variables) {
  const Path home = without_trailing_slash(variables.get("HOME").value_or("/"));
  for (const auto& [folder, name] : {std::pair(home, "~"), std::pair(project, ".")}) {
    if (folder.has_relative_path()) {
      censor.replace(folder.native() + '/', std::string(name) + '/');
    }
  }
  for (const std::string& entry : variables.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (is_secret_name(name) || name.ends_with("_KEY")) {
      censor.hide(variables.get(name).value_or(""));
    }
  }
}

/// Every parameter is a `{name, value}` somewhere in the answers, or a column of a table.
void hide_secret_params(Censor& censor, const Json& json) {
  if (json.is_object() && json.contains("name") && json.value("value", Json()).is_string() &&
      is_secret_name(json.at("name").get<std::string>())) {
    censor.hide(json.at("value").get<std::string>());
  }
  if (json.is_structured()) {
    for (const Json& part : json) {
      hide_secret_params(censor, part);
    }
  }
}

void hide_secret_columns(Censor& censor, const Json& table) {
  for (std::size_t column = 0; column < table.at("params").size(); ++column) {
    if (!is_secret_name(table.at("params").at(column).get<std::string>())) {
      continue;
    }
    for (const Json& row : table.at("rows")) {
      const Json& value = row.at("params").at(column);
      censor.hide(value.is_string() ? value.get<std::string>() : "");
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
