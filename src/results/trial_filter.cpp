#include "results/trial_filter.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "results/aggregates.h"
#include "results/comparison.h"
#include "spec/expression.h"

// A report has no server, so web/src/filter mirrors this. A test in test_ui_page.py holds the two
// together.

namespace sweepq {
namespace {

/// The outline, with `|` for each letter of an `or` and `&` for each of an `and`.
std::string outline_with_joiners(const std::string& text) {
  static const RE2 word_or(R"((?i)([\s)])or([\s(]))");
  static const RE2 word_and(R"((?i)([\s)])and([\s(]))");
  std::string outline = outline_of(text);
  RE2::GlobalReplace(&outline, word_or, R"(\1||\2)");
  RE2::GlobalReplace(&outline, word_and, R"(\1&&&\2)");
  return outline;
}

class ConditionReader {
 public:
  explicit ConditionReader(const FilterScope& scope) : scope_(scope) {}

  TrialTest read(std::string_view condition, int depth) const {
    constexpr int deepest = 100;
    if (depth > deepest) {
      throw Error({scope_.flag}, "it is nested too deep", "give it as several conditions");
    }
    const std::string text(trim(condition));
    if (TrialTest comparison = read_comparison(text, scope_)) {
      return comparison;
    }
    if (TrialTest combination = read_combination(text, depth + 1)) {
      return combination;
    }
    refuse_bad_comparison(text, scope_);
    return read_expression(scope_.knows(text) ? '`' + text + '`' : text);
  }

 private:
  /// Empty unless the text joins conditions, denies one, or is one in brackets.
  TrialTest read_combination(const std::string& text, int depth) const {
    static const RE2 only_for_an_expression(R"(\sif\s|^[&|]|[&|]$)");
    static const RE2 denial(R"((?is)not([\s(].*)|!(.*))");
    static const RE2 in_brackets(R"(\(_+\))");
    const std::string outline = outline_with_joiners(text);
    if (RE2::PartialMatch(outline, only_for_an_expression)) {
      return {};
    }
    for (const char joiner : {'|', '&'}) {
      if (outline.find(joiner) != std::string::npos) {
        return
            [tests = read_parts(text, outline, joiner, depth), joiner](const TrialResult& result) {
              const auto holds = [&](const TrialTest& test) { return test(result); };
              return joiner == '&' ? std::ranges::all_of(tests, holds)
                                   : std::ranges::any_of(tests, holds);
            };
      }
    }
    if (std::string after_word, after_sign;
        RE2::FullMatch(text, denial, &after_word, &after_sign)) {
      return std::not_fn(read(after_word + after_sign, depth));
    }
    return RE2::FullMatch(outline, in_brackets) ? read(text.substr(1, text.size() - 2), depth)
                                                : TrialTest();
  }

  std::vector<TrialTest> read_parts(const std::string& text, std::string_view outline, char joiner,
                                    int depth) const {
    constexpr std::size_t most_joiners_in_a_value = 3;
    std::vector<std::string_view> parts = split(outline, joiner);
    std::erase(parts, "");
    const auto text_of = [&](std::size_t first, std::size_t last) {
      const auto start = static_cast<std::size_t>(parts[first].data() - outline.data());
      const auto last_start = static_cast<std::size_t>(parts[last].data() - outline.data());
      return std::string(trim(text.substr(start, last_start + parts[last].size() - start)));
    };
    std::vector<TrialTest> tests;
    for (std::size_t first = 0; first < parts.size(); ++first) {
      // `name=salt and pepper` stays whole.
      std::size_t last = std::min(first + most_joiners_in_a_value, parts.size() - 1);
      while (last > first && !read_comparison(text_of(first, last), scope_)) {
        --last;
      }
      tests.push_back(read(text_of(first, last), depth));
      first = last;
    }
    return tests;
  }

  TrialTest read_expression(const std::string& text) const {
    const Expression expression(text, {scope_.flag});
    if (expression.names().empty()) {
      throw Error({scope_.flag}, fmt::format("'{}' names no metric or parameter", text),
                  "for one of several values, write NAME=a,b");
    }
    for (const std::string& used : expression.names()) {
      require_known(used, scope_.names, scope_.flag);
    }
    return [expression](const TrialResult& result) {
      std::map<std::string_view, std::optional<Value>> values;
      return expression.holds([&](std::string_view wanted) -> const Value* {
        std::optional<Value>& value = values[wanted] = look_up(result, wanted);
        if (value && value->kind == Value::Kind::text) {
          value = parse_value(value->text);  // A table does not show whether `false` had quotes.
        }
        return value ? &*value : nullptr;
      });
    };
  }

  const FilterScope& scope_;
};

}  // namespace

TrialTest parse_condition(const std::string& condition, std::span<const ResultSet> sets,
                          const std::vector<std::string>& known_names, const char* flag) {
  const FilterScope scope{sets, known_names, flag};
  return ConditionReader(scope).read(quote_aggregates(condition, known_names), 0);
}

void filter(std::span<ResultSet> sets, std::span<const std::string> conditions,
            const std::vector<std::string>& known_names) {
  if (sets.empty()) {
    return;
  }
  // All are read while every trial is still there.
  std::vector<TrialTest> tests;
  tests.reserve(conditions.size());
  for (const std::string& condition : conditions) {
    tests.push_back(parse_condition(condition, sets, known_names, "--where"));
  }
  for (ResultSet& set : sets) {
    for (const TrialTest& test : tests) {
      std::erase_if(set.results, std::not_fn(test));
    }
  }
}

}  // namespace sweepq
