#include "runner/printed/preamble.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

/// A first value of a usual metric, or a counter that is written as no setting would be.
bool shows_training(std::string_view line) {
  static const RE2 training(
      R"re((?i:(?:\b|_)(?:loss|acc|accuracy|score|reward)['"]?[ :=|│]+['"]?-?\d)|)re"
      R"re((?i:\b(?:epoch|step|iter|iteration)(?: \[?\d| +\d+\D+\d|\W+[01]\b|\W+\d+ ?/))|)re"
      R"re(\b(?:Epoch|Step|Iter|Iteration)\W+\d)re");
  return RE2::PartialMatch(line, training);
}

/// Between a name and its value, or on a rule between the rows of a box.
bool has_link(std::string_view line) {
  static const RE2 link(R"re([:=|│├]|\+-|\.{3}|\S {2,}\S)re");
  return RE2::PartialMatch(line, link);
}

bool is_title_of_settings(std::string_view line) {
  static const RE2 title(
      R"re((?i)\W*(?:(?:\w+ )?(?:config|configuration|args|arguments|options|settings|hparams|)re"
      R"re(hyper-?parameters)|parameters|params)\W*)re");
  return RE2::FullMatch(line, title);
}

}  // namespace

bool Preamble::hear(std::string_view line) {
  bytes_left_ -= std::min(bytes_left_, line.size());
  if (!is_open()) {
    return false;
  }
  if (hear_under_title(line)) {
    return true;
  }
  if (shows_training(line)) {
    bytes_left_ = 0;
    return false;
  }
  if (!has_link(line)) {
    values_.clear();
    has_sure_name_ = false;
  }
  if (is_title_of_settings(line)) {
    indent_of_title_ = after_blanks(line, 0);
  }
  return hear_usual_names(line) && has_sure_name_ && values_.size() > 1;
}

bool Preamble::hear_under_title(std::string_view line) {
  static const RE2 lone_pair(R"re(\s+([\w.\- ]*\w)\s*(?:[:=]|\.{3,})\s*(\S+)\s*)re");
  if (indent_of_title_ && after_blanks(line, 0) <= *indent_of_title_) {
    indent_of_title_.reset();
  }
  std::string name;
  std::string value;
  if (!indent_of_title_ || !RE2::FullMatch(line, lone_pair, &name, &value)) {
    return false;
  }
  values_[to_lower(name)] = value;
  return true;
}

/// Says whether the line has any.
bool Preamble::hear_usual_names(std::string_view line) {
  // The groups are a sure name, one that training reports too, the size of a split, and the value.
  static const RE2 setting(
      R"re((?i)(?:(?:\b|_)(batch[ _-]?size|seed|epochs|max[ _](?:steps|iters?)|weight[ _]decay|)re"
      R"re(dropout|patience|optimizer|hidden(?:[ _](?:size|dim))?|layers|workers)|)re"
      R"re(\b(lr|learning[ _]rate|momentum|epoch|step|iter)|\b(train|val|valid|test)))re"
      R"re(['"]?\s*(?:[:=|│]|\.{3,}|  )\s*([^\s,}]+))re");
  constexpr std::size_t digits_of_a_size = 3;
  bool has_any = false;
  re2::StringPiece rest(line.data(), line.size());
  for (std::string sure, changing, split, value;
       RE2::FindAndConsume(&rest, setting, &sure, &changing, &split, &value);) {
    const bool is_size = value.size() >= digits_of_a_size &&
                         after_digits(value, 0) == value.size() &&
                         (values_.contains("train") || equals_ignoring_case(split, "train"));
    if (!split.empty() && !is_size) {
      continue;
    }
    const std::string name = std::string(sure).append(changing).append(split);
    const auto known = values_.try_emplace(to_lower(name), value).first;
    if (sure.empty() && known->second != value) {
      bytes_left_ = 0;
      return false;
    }
    has_sure_name_ = has_sure_name_ || changing.empty();
    has_any = true;
  }
  return has_any;
}

bool Preamble::is_setting(std::string_view series) const {
  const std::string lower = to_lower(series);
  return std::ranges::any_of(values_, [&](const auto& entry) {
    const std::string& name = entry.first;
    return lower.ends_with(name) &&
           !is_ascii_letter(byte_at(lower, lower.size() - name.size() - 1));
  });
}

}  // namespace sweepq
