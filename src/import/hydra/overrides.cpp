#include "import/hydra/overrides.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/characters.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/decimal.h"
#include "spec/input_limits.h"

namespace sweepq::hydra {
namespace {

using Texts = std::vector<std::string>;

/// Splits at the commas outside brackets and quotes. Nothing if those are not closed.
std::optional<Texts> split_elements(std::string_view text) {
  Texts elements;
  std::size_t start = 0;
  int depth = 0;
  char open_quote = 0;
  for (std::size_t at = 0; at < text.size() && depth >= 0 && depth <= deepest_nesting; ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (open_quote != 0) {
      open_quote = c == open_quote ? '\0' : open_quote;
    } else if (is_one_of(c, "'\"")) {
      open_quote = c;
    } else if (is_one_of(c, "([{)]}")) {
      depth += is_one_of(c, "([{") ? 1 : -1;
    } else if (c == ',' && depth == 0) {
      elements.emplace_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  elements.emplace_back(trim(text.substr(start)));
  return depth == 0 && open_quote == 0 ? std::optional(elements) : std::nullopt;
}

struct Function {
  std::string name;
  Texts positional;
  std::map<std::string, std::string> named;

  /// Removes the named argument. Empty if it was not given.
  std::string take(const std::string& argument) {
    const auto found = named.extract(argument);
    return found ? found.mapped() : "";
  }
};

std::optional<Function> parse_function(const std::string& element) {
  static const RE2 call(R"((?s)([A-Za-z_][\w-]*)\s*\(\s*(.*)\))");
  static const RE2 with_name(R"((?s)([A-Za-z_][\w-]*)\s*=\s*(.*))");
  Function function;
  std::string inside;
  const auto arguments = RE2::FullMatch(element, call, &function.name, &inside)
                             ? split_elements(inside)
                             : std::nullopt;
  if (!arguments) {
    return std::nullopt;
  }
  for (const std::string& argument : inside.empty() ? Texts{} : *arguments) {
    std::string name;
    if (std::string value; RE2::FullMatch(argument, with_name, &name, &value)) {
      function.named[name] = value;
    } else {
      function.positional.push_back(argument);
    }
  }
  return function;
}

bool makes_sweep(const std::string& value) {
  const std::optional<Texts> elements = split_elements(value);
  if (!elements || elements->size() > 1) {
    return elements.has_value();
  }
  const std::optional<Function> function = parse_function(elements->front());
  if (!function || is_listed(function->name, "choice range interval glob tag")) {
    return function.has_value();
  }
  return is_listed(function->name, "sort shuffle int float str bool") &&
         (function->positional.size() > 1 ||
          std::ranges::any_of(function->positional, makes_sweep) ||
          std::ranges::any_of(function->named,
                              [](const auto& one) { return makes_sweep(one.second); }));
}

bool is_in_quotes(std::string_view element) {
  return element.size() > 1 && is_one_of(element.front(), "'\"");
}

std::string text_of_element(std::string element) {
  if (is_in_quotes(element)) {
    return element.substr(1, element.size() - 2);
  }
  RE2::GlobalReplace(&element, R"(\\([\\()\[\]{}:=, \t]))", R"(\1)");
  return element;
}

/// Hydra lets `_` group the digits.
std::string without_underscores(std::string number) {
  std::erase(number, '_');
  return number;
}

std::optional<Texts> items_of_list(const std::string& element) {
  if (!element.starts_with('[') || !element.ends_with(']')) {
    return std::nullopt;
  }
  const std::string_view inside = trim(std::string_view(element).substr(1, element.size() - 2));
  return inside.empty() ? Texts{} : split_elements(inside);
}

/// The value that `{args:hydra}` writes as this element again. It passes on what is in quotes or
/// brackets as it is, so those are kept wherever they decide the type.
Node node_of_element(const std::string& element, const SourcePosition& where) {
  static const RE2 needs_its_quotes(
      R"((?is)[-+]?([\d_.]+(e[-+]?[\d_]+)?|inf|nan)|true|false|null|[\[{'"].*|.*\\.*)");
  if (const std::optional<Texts> items = items_of_list(element);
      items && element.find_first_of("{('\"\\") == std::string::npos &&
      element.find("None") == std::string::npos) {
    Node list = Node::list({}, where);
    for (const std::string& item : *items) {
      list.children.push_back(node_of_element(item, where));
    }
    return list;
  }
  const std::string text = text_of_element(element);
  if (text == "None") {
    return Node::scalar("'None'", where);  // To Hydra it is text, and to us it would be null.
  }
  if (element.starts_with('[') || element.starts_with('{') ||
      (is_in_quotes(element) && RE2::FullMatch(text, needs_its_quotes))) {
    return Node::scalar(element, where);
  }
  return text == element ? Node::scalar(text, where) : text_node(text, where);
}

struct Sweep {
  /// As Hydra spells them. For an interval, its two ends.
  Texts elements;
  bool is_interval = false;
  bool is_log = false;
  bool is_whole = false;
  /// Set while the elements are still those of a `range` of whole numbers.
  std::optional<std::int64_t> step;
};

class SweepReader {
 public:
  SweepReader(const Override& override, const std::function<Texts()>& list_group)
      : override_(override), list_group_(list_group) {}

  Sweep read(const Texts& elements) const {
    if (elements.size() == 1) {
      if (const std::optional<Function> function = parse_function(elements.front())) {
        return call(*function);
      }
    }
    for (const std::string& element : elements) {
      if (element.empty() || parse_function(element)) {
        throw fault(element.empty() ? "one of the values is empty"
                                    : "sweepq does not take a function as one of several values",
                    "write out each value, with one comma between them");
      }
    }
    return {elements};
  }

  Error fault(std::string_view problem, std::string_view advice) const {
    return {override_.where,
            fmt::format("in {}, {}", in_quotes(override_.key + "=" + override_.value), problem),
            advice};
  }

 private:
  Sweep call(Function function) const {
    const std::string name = function.name;
    if (name == "range") {
      return range(arguments_of(function, {"start", "stop", "step"}, 1));
    }
    if (name == "interval") {
      const Texts ends = arguments_of(function, {"start", "end"}, 2);
      return {{to_string(number_in(ends[0])), to_string(number_in(ends[1]))}, true};
    }
    if (name == "glob") {
      return glob(arguments_of(function, {"include", "exclude"}, 1));
    }
    if (!is_listed(name, "choice tag sort shuffle int float")) {
      throw fault(fmt::format("sweepq does not take {}()", name), "write out the values");
    }
    const bool is_cast = name == "int" || name == "float";
    const bool is_reversed = name == "sort" && to_lower(function.take("reverse")) == "true";
    if (const std::string inner = function.take(is_cast ? "value" : "sweep"); !inner.empty()) {
      function.positional.push_back(inner);
    }
    if (!function.named.empty() || function.positional.empty()) {
      throw fault(name + "() has no values, or an argument that it does not know",
                  "give it just the values");
    }
    if (name == "tag") {
      return tagged(std::move(function.positional));
    }
    Sweep sweep = read(function.positional);
    if (name == "sort") {
      sort(sweep, is_reversed);
    } else if (is_cast) {
      cast(sweep, name == "int");
    }
    return sweep;  // Any order will do for a shuffle.
  }

  /// One for each of `names`, and empty if it was not given.
  Texts arguments_of(Function function, const Texts& names, std::size_t required) const {
    Texts arguments = function.positional;
    for (std::size_t place = arguments.size(); place < names.size(); ++place) {
      arguments.push_back(function.take(names[place]));
    }
    if (arguments.size() > names.size() || !function.named.empty() ||
        arguments[required - 1].empty()) {
      throw fault(fmt::format("{}() has the wrong arguments", function.name),
                  fmt::format("it takes {}", join(names, ", ")));
    }
    return arguments;
  }

  Decimal number_in(const std::string& element) const {
    const std::string digits = without_underscores(element);
    const auto number = parse_number(digits) ? parse_decimal(digits) : std::nullopt;
    if (!number) {
      throw fault(in_quotes(element) + " is not a number of up to 18 digits", "correct it");
    }
    return *number;
  }

  static std::string as_float(const std::string& number) {
    return number.find_first_of(".eE") == std::string::npos ? number + ".0" : number;
  }

  /// In decimals, so that `range(0,0.4,0.1)` has no 0.30000000000000004, and stops before 0.4.
  Sweep range(const Texts& arguments) const {
    constexpr std::size_t most_listed = 100'000;
    const bool has_start = !arguments[1].empty();
    const Decimal start = number_in(has_start ? arguments[0] : "0");
    const Decimal stop = number_in(arguments[has_start ? 1 : 0]);
    const Decimal step = number_in(arguments[2].empty() ? "1" : arguments[2]);
    const int places = std::max({start.places, stop.places, step.places});
    const auto units = [&](Decimal number) {
      const std::optional<std::int64_t> scaled = units_at(number, places);
      return scaled ? *scaled : throw fault("the values have too many digits", "use a larger step");
    };
    const bool is_whole = join(arguments, "").find_first_of(".eE") == std::string::npos;
    Sweep sweep{.step = is_whole ? std::optional(step.units) : std::nullopt};
    for (std::int64_t at = units(start); step.units < 0 ? at > units(stop) : at < units(stop);
         at += units(step)) {
      if (sweep.elements.size() == most_listed) {
        throw fault(fmt::format("there are more than {} values", most_listed), "use a larger step");
      }
      const std::string number = to_string(Decimal{at, places});
      sweep.elements.push_back(is_whole ? number : as_float(number));
    }
    return sweep;
  }

  Sweep glob(const Texts& arguments) const {
    const auto matches = [](const std::string& name, const std::string& patterns) {
      return std::ranges::any_of(
          items_of_list(patterns).value_or(Texts{patterns}), [&name](const std::string& pattern) {
            return ::fnmatch(text_of_element(pattern).c_str(), name.c_str(), 0) == 0;
          });
    };
    Sweep sweep{list_group_()};
    std::erase_if(sweep.elements, [&](const std::string& name) {
      return !matches(name, arguments[0]) || matches(name, arguments[1]);
    });
    return sweep;
  }

  /// Hydra's sweepers act on the tag `log`, and on no other.
  Sweep tagged(Texts arguments) const {
    Sweep sweep = read({arguments.back()});
    arguments.pop_back();
    sweep.is_log = std::ranges::count(arguments, "log", text_of_element) > 0;
    if (sweep.is_log && !sweep.is_interval) {
      throw fault("only an interval can be drawn from by its logarithm",
                  "write tag(log,interval(A,B)), or for whole numbers tag(log,int(interval(A,B)))");
    }
    return sweep;
  }

  static void sort(Sweep& sweep, bool is_reversed) {
    if (sweep.is_interval) {
      return;
    }
    std::ranges::sort(sweep.elements, {}, [](const std::string& element) {
      return std::pair(parse_number(without_underscores(element)), text_of_element(element));
    });
    if (is_reversed) {
      std::ranges::reverse(sweep.elements);
    }
    sweep.step.reset();
  }

  void cast(Sweep& sweep, bool to_int) const {
    for (std::string& element : sweep.elements) {
      const std::string number = to_string(number_in(text_of_element(element)));
      if (to_int && number.find('.') != std::string::npos) {
        throw fault("sweepq does not cut off fractions", "give int() whole numbers");
      }
      element = to_int ? number : as_float(number);
    }
    sweep.is_whole = to_int;
    sweep.step.reset();
  }

  const Override& override_;
  const std::function<Texts()>& list_group_;
};

Node node_of_sweep(const Sweep& sweep, const SourcePosition& where) {
  Node values = Node::list({}, where);
  for (const std::string& element : sweep.elements) {
    values.children.push_back(node_of_element(element, where));
  }
  if (sweep.step) {
    const Node step = Node::scalar(std::to_string(*sweep.step), where);
    return map_node("range",
                    Node::list({values.children.front(), values.children.back(), step}, where));
  }
  if (!sweep.is_interval) {
    return values;
  }
  if (!sweep.is_log) {
    return map_node(sweep.is_whole ? "int" : "uniform", std::move(values));
  }
  Node distribution = map_node("log_uniform", std::move(values));
  if (sweep.is_whole) {
    distribution.set("q", Node::scalar("1", where));
  }
  return distribution;
}

}  // namespace

bool Override::is_sweep() const {
  return makes_sweep(value);
}

std::string Override::group() const {
  const std::size_t start = key.find_first_not_of("+~");
  return key.substr(start, key.find('@') - start);
}

std::optional<Override> parse_override(std::string_view word, const SourcePosition& where) {
  static const RE2 shape(R"((?s)((?:~|\+\+?)?[\w$][\w$./@-]*)=\s*(.*))");
  Override override{.where = where};
  return RE2::FullMatch(word, shape, &override.key, &override.value) ? std::optional(override)
                                                                     : std::nullopt;
}

Node to_parameter(const Override& override, const std::function<Texts()>& list_group) {
  const SweepReader reader(override, list_group);
  if (override.key.starts_with('~')) {
    throw reader.fault("a deletion cannot be swept",
                       fmt::format("write {} alone in the command, or sweep {}=null,NAME",
                                   override.key, override.group()));
  }
  if (!override.is_sweep()) {
    if (parse_function(override.value)) {
      throw reader.fault("sweepq does not take a function here", "write out the value");
    }
    return map_node("value", node_of_element(override.value, override.where));
  }
  const Sweep sweep = reader.read(split_elements(override.value).value());
  if (sweep.elements.empty()) {
    throw reader.fault("there are no values", "widen it, or take it out");
  }
  return node_of_sweep(sweep, override.where);
}

}  // namespace sweepq::hydra
