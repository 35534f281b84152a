#include "runner/printed/section.h"

#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "runner/printed/keyword_filter.h"
#include "runner/printed/labels.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::size_t longest_title = 200;

std::size_t indent_within_border(std::string_view line) {
  return after_blanks(line, line.starts_with('|') ? 1 : 0);
}

KeywordFilter filter_of(std::initializer_list<std::string_view> keywords) {
  KeywordFilter filter;
  for (const std::string_view keyword : keywords) {
    filter.add(keyword);
  }
  return filter;
}

bool announces_results(std::string_view title) {
  static const RE2 results(R"((?i)\b(?:results?|metrics|scores)\b)");
  return RE2::PartialMatch(title, results);
}

/// Such as `Validating...` or `Running evaluation...`, but not `Loading test data...`.
bool announces_evaluation(std::string_view line) {
  static const RE2 status(R"((?i)\W*(?:(?:validat|evaluat|test)ing\b[^.]*|)"
                          R"((?:running|starting) (?:validation|evaluation))\.\.\.\s*)");
  const std::size_t dots = line.find('.');
  return byte_at(line, dots + 2) == '.' && RE2::FullMatch(line, status);
}

/// The data set, and the task of `Evaluation results for bbox`.
std::string heading_in_title(std::string_view title) {
  std::string heading(parse_label(title).heading.value_or(""));
  const std::size_t blank = title.rfind(' ');
  if (!heading.empty() && title.substr(0, blank).ends_with("results for") &&
      kind_of_word(title.substr(blank + 1)) == WordKind::plain) {
    heading += title.substr(blank);
  }
  return heading;
}

}  // namespace

void Section::open_if_title(std::string_view line) {
  const std::size_t last = line.find_last_not_of("| ");
  const char end = byte_at(line, last);
  if (line.size() > longest_title || !is_one_of(end, "/:{*=#-.") ||
      (end == '.' && !announces_evaluation(line))) {
    return;
  }
  const std::string_view title = line.substr(0, line.find_last_not_of(" :{*=#-.") + 1);
  const bool is_of_results = end == '.' || (end != '{' && announces_results(title));
  std::string heading;
  if (end == '/') {
    heading = line.starts_with('|') ? trim(line.substr(1, last - 1)) : "";
  } else if (end == ':' || end == '{' || is_of_results) {
    heading = heading_in_title(title);
  }
  if (!heading.empty()) {
    heading_ = std::move(heading);
    indent_ = indent_within_border(line);
    is_flat_ = is_of_results;
    is_at_start_ = true;
  }
}

std::string_view Section::heading_of(std::string_view line) {
  static const KeywordFilter bar = filter_of({"%|", "it/s", "s/it", "━"});
  static const KeywordFilter training = filter_of({"train", "epoch", "episode", "step", "iter"});
  const bool is_indented = indent_within_border(line) > indent_;
  if (is_flat_ && bar.find(line, 0) < line.size()) {
    return {};
  }
  is_flat_ = is_flat_ && !(std::exchange(is_at_start_, false) && is_indented);
  if (is_flat_ ? training.find(line, 0) < line.size() : !is_indented) {
    heading_.clear();
  }
  return heading_;
}

}  // namespace sweepq
