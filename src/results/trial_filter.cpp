#include "results/trial_filter.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/expression.h"

namespace sweepq {
namespace {

/// The short form of a condition, which needs no quotes round text and takes names like `val/loss`.
struct Comparison {
  std::string name;
  std::string relation;
  std::string operand;
  /// As for a trial's id, of which only the start is shown.
  bool takes_prefix = false;

  bool is_equality() const { return relation == "=" || relation == "==" || relation == "!="; }

  bool operator()(const TrialResult& result) const {
    const std::optional<Value> value = look_up(result, name);
    if (!value) {
      return false;
    }
    if (is_equality()) {
      const auto is_equal = [&](std::string_view choice) {
        const Value wanted{.text = std::string(trim(choice))};
        return takes_prefix ? !wanted.text.empty() && value->text.starts_with(wanted.text)
                            : std::is_eq(compare_values(*value, wanted));
      };
      return (is_equal(operand) || std::ranges::any_of(split(operand, ','), is_equal)) !=
             (relation == "!=");
    }
    if (!to_number(*value)) {
      return false;
    }
    const std::weak_ordering order = compare_values(*value, {.text = operand});
    return std::is_eq(order) ? relation.ends_with('=')
                             : std::is_lt(order) == relation.starts_with('<');
  }
};

/// The text with `_` for all that stands within quotes or brackets.
std::string outline_of(std::string text) {
  char quote = 0;
  char before = ' ';
  int depth = 0;
  for (char& letter : text) {
    const char seen = letter;
    const bool was_inside = quote != 0 || depth > 0;
    if (quote != 0) {
      quote = seen == quote ? '\0' : quote;
    } else if (seen == '"' || seen == '\'') {
      // Within a word it is an apostrophe.
      quote = std::isalnum(static_cast<unsigned char>(before)) == 0 ? seen : '\0';
    } else if (seen == '(' || seen == '[') {
      ++depth;
    } else if (seen == ')' || seen == ']') {
      --depth;
    }
    letter = was_inside && (quote != 0 || depth > 0) ? '_' : seen;
    before = seen;
  }
  return text;
}

class ConditionReader {
 public:
  ConditionReader(std::span<const ResultSet> sets, const std::vector<std::string>& names,
                  const char* flag)
      : sets_(sets), names_(names), flag_(flag) {}

  TrialTest read(const std::string& text) const {
    const std::optional<Comparison> comparison = as_comparison(text);
    // `note=a and b=c` is one value if a trial has it, and an expression knows its own `and`.
    if (!(comparison ? holds_for_any(*comparison) : is_expression(text))) {
      if (TrialTest combined = as_combination(text)) {
        return combined;
      }
    }
    return comparison ? checked(*comparison) : as_expression(text);
  }

 private:
  bool is_known(std::string_view name) const { return std::ranges::count(names_, name) > 0; }

  bool holds_for_any(const TrialTest& test) const {
    return std::ranges::any_of(
        sets_, [&](const ResultSet& set) { return std::ranges::any_of(set.results, test); });
  }

  /// Whether no parameter or metric has taken the name of this column of ours.
  bool is_ours(const std::string& name) const {
    return !holds_for_any([&](const TrialResult& result) {
      return result.row.metrics.contains(name) || find_value(result.params, name) != nullptr;
    });
  }

  std::optional<Comparison> as_comparison(const std::string& text) const {
    static const RE2 with_one_equals(R"(\s*([^\s<>=!]+)\s*(=)\s*([^=].*?)\s*)");
    static const RE2 with_one_word(R"(\s*([^\s<>=!]+)\s*(==|!=|<=|>=|<|>)\s*([\w.,+-]+)\s*)");
    Comparison found;
    if (RE2::FullMatch(text, with_one_equals, &found.name, &found.relation, &found.operand)) {
      return found;
    }
    if (!RE2::FullMatch(text, with_one_word, &found.name, &found.relation, &found.operand) ||
        is_known(found.operand)) {
      return std::nullopt;
    }
    // Tables show `seconds` as a duration, under this heading.
    if (const auto time = parse_duration(found.operand);
        time && found.name == "time" && !is_known("time")) {
      return Comparison{"seconds", found.relation, fmt::to_string(to_seconds(*time))};
    }
    const bool is_sound = found.is_equality() || parse_number(found.operand).has_value();
    return is_sound && is_known(found.name) ? std::optional(found) : std::nullopt;
  }

  TrialTest checked(Comparison comparison) const {
    require_known(comparison.name, names_, flag_);
    comparison.takes_prefix = comparison.name == "trial" && is_ours("trial");
    const bool picks_states = comparison.name == "state" && comparison.relation.starts_with('=');
    if (picks_states && is_ours("state")) {
      const auto& known = trial_state_names.names;
      const std::vector<std::string> states(known.begin(), known.end());
      const auto is_a_state = [&](std::string_view choice) {
        return std::ranges::count(states, trim(choice)) > 0;
      };
      if (std::ranges::none_of(split(comparison.operand, ','), is_a_state)) {
        throw Error({flag_}, fmt::format("no state is called '{}'", comparison.operand),
                    suggest(comparison.operand, states));
      }
    }
    return comparison;
  }

  TrialTest as_expression(const std::string& text) const {
    const Expression expression(text, {flag_});
    for (const std::string& used : expression.names()) {
      require_known(used, names_, flag_);
    }
    return [expression](const TrialResult& result) {
      std::map<std::string_view, std::optional<Value>> values;
      return expression.holds([&](std::string_view wanted) -> const Value* {
        const std::optional<Value>& value = values[wanted] = look_up(result, wanted);
        return value ? &*value : nullptr;
      });
    };
  }

  bool is_expression(const std::string& text) const {
    try {
      as_expression(text);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  /// Splits only before what may be a condition, so that `name=salt and pepper` stays whole.
  std::vector<std::string> parts_between(const std::string& text, std::string_view word) const {
    const std::string outline = outline_of(text);
    std::vector<std::string> parts;
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(outline.find(word, start), text.size());
      std::string part = text.substr(start, end - start);
      if (parts.empty() || part.find_first_of("<>=") != std::string::npos || is_expression(part)) {
        parts.push_back(std::move(part));
      } else {
        parts.back().append(word).append(part);
      }
      start = end + word.size();
    }
    return parts;
  }

  /// Empty unless the text joins conditions, or is one in brackets.
  TrialTest as_combination(const std::string& text) const {
    for (const std::string_view word : {" or ", " and "}) {
      const std::vector<std::string> parts = parts_between(text, word);
      if (parts.size() == 1) {
        continue;
      }
      std::vector<TrialTest> tests;
      tests.reserve(parts.size());
      for (const std::string& part : parts) {
        tests.push_back(read(part));
      }
      return [tests, needs_all = word == " and "](const TrialResult& result) {
        const auto holds = [&](const TrialTest& test) { return test(result); };
        return needs_all ? std::ranges::all_of(tests, holds) : std::ranges::any_of(tests, holds);
      };
    }
    // The bound keeps brackets from nesting deeper than the stack.
    static const RE2 in_brackets(R"(\(_{1,500}\))");
    const std::string bare(trim(text));
    return RE2::FullMatch(outline_of(bare), in_brackets) ? read(bare.substr(1, bare.size() - 2))
                                                         : TrialTest();
  }

  std::span<const ResultSet> sets_;
  const std::vector<std::string>& names_;
  const char* flag_;
};

}  // namespace

TrialTest parse_condition(const std::string& condition, std::span<const ResultSet> sets,
                          const std::vector<std::string>& known_names, const char* flag) {
  return ConditionReader(sets, known_names, flag).read(condition);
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
